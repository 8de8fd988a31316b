import { z } from 'zod'
import { NO_CAPABILITIES, recordListing } from '../../gateway/listings/record.ts'
import { Problem } from '../../problem.ts'
import type { Person, Server } from '../../store/registry/entities.ts'
import { targetOfPerson } from '../../upstream/credentials/accounts.ts'
import { ref } from '../fields.ts'
import { type Admin, operation } from '../operation.ts'
import { accountHolder } from './account-holder.ts'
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

/** Undefined if the person has connected no account. */
async function examineAccount({ store }: Admin, server: Server, { id }: Person): Promise<Findings | undefined> {
  const target = await targetOfPerson(store, server, await requiredTarget(store, server), id)
  const findings = target && (await examineServer(store, server, target, { personId: id }))
  if (findings && !(findings.found instanceof Problem)) {
    await recordListing(store, { server, credential: id, capabilities: NO_CAPABILITIES }, findings.found)
  }
  return findings
}

/** Tests a person's account that has just been saved, and gives a warning if it fails. */
export async function tryAccount(admin: Admin, server: Server, person: Person): Promise<string[]> {
  const found = (await examineAccount(admin, server, person))?.found
  return found instanceof Problem ? [`Saved, but its test failed. ${causeFor(admin, server, found)}`] : []
}

export const testServer = operation({
  summary: 'Run the handshake and tools/list on a server, and compare its tools with the allowlist',
  input: z.strictObject({
    id: ref,
    person: ref
      .optional()
      .describe("On a per-person server, whose account to use. By default, the caller's if they have one"),
  }),
  async run(admin, input): Promise<TestResult> {
    const { server, person } = await accountHolder(admin, input)
    const own = person && (await examineAccount(admin, server, person))
    if (!own && input.person)
      throw new Problem('conflict', `${person?.name} has connected no account to "${server.name}".`)
    const { found } = own ?? (await examineAndRecord(admin, server))
    if (found instanceof Problem) throw new Problem('upstream_failed', causeFor(admin, server, found))
    return testResult(admin.store, server, found, server)
  },
})
