import { Problem } from '../../problem.ts'
import type { Server } from '../../store/registry/entities.ts'
import { byRef } from '../fields.ts'
import { type Admin, operation } from '../operation.ts'
import {
  causeFor,
  examineServer,
  type Findings,
  recordFindings,
  type TestResult,
  type TriedServerView,
  testResult,
  triedView,
} from './findings.ts'
import { registeredServer } from './registered.ts'
import { requiredTarget } from './target.ts'

export type { TestResult, TriedServerView }

async function examineAndRecord(admin: Admin, server: Server, twice = false): Promise<Findings> {
  const findings = await examineServer(admin.store, server, await requiredTarget(admin.store, server), { twice })
  await recordFindings(admin, server, findings)
  return findings
}

/** Tests a server that has just been saved. A failure is only a warning. */
export const tryServer = async (admin: Admin, server: Server, before?: Server): Promise<TriedServerView> =>
  triedView(admin, server, await examineAndRecord(admin, server, true), before)

export const testServer = operation({
  summary: 'Run the handshake and tools/list on a server, and compare its tools with the allowlist',
  input: byRef,
  async run(admin, { id }): Promise<TestResult> {
    const server = await registeredServer(admin.store, id)
    const { found } = await examineAndRecord(admin, server)
    if (found instanceof Problem) throw new Problem('upstream_failed', causeFor(admin, server, found))
    return testResult(admin.store, server, found, server)
  },
})
