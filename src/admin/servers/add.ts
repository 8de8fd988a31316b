import { z } from 'zod'
import { Problem } from '../../problem.ts'
import type { Server, Target } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { removeSandboxCache } from '../../upstream/stdio/sandboxed.ts'
import { type ChangingAdmin, change } from '../change.ts'
import { type Admin, operation } from '../operation.ts'
import { checkArgumentRules, RULE_FIELDS } from '../rules/fields.ts'
import { reviewServerRules } from '../rules/unknown-tools.ts'
import { newServer } from './defaults.ts'
import { examineServer, recordFindings, type TriedServerView, toolsFound, triedView } from './findings.ts'
import { MAX_SERVERS, SERVER_FIELDS, serverName, withSettings } from './settings.ts'
import { checkAddress, checkTogether, warnOfBareToken, withoutSecrets, withTarget } from './target.ts'
import { TARGET_FIELDS } from './target-fields.ts'

const input = z.strictObject({ name: serverName, ...TARGET_FIELDS, ...SERVER_FIELDS, ...RULE_FIELDS })
type Input = z.output<typeof input>

interface Planned {
  server: Server
  target: Target
}

async function plan(admin: Admin, input: Input): Promise<Planned> {
  const server = withSettings(newServer(input.name), input)
  const target = withTarget(admin, undefined, input)
  checkTogether(server, target)
  await checkArgumentRules(input)
  return { server, target }
}

async function checkRoom(store: Store, { name }: Server): Promise<void> {
  const servers = await store.servers.registered()
  if (servers.some((other) => other.name === name)) {
    throw new Problem('conflict', `There is already a server named "${name}".`)
  }
  if (servers.length >= MAX_SERVERS) {
    throw new Problem('conflict', `A gateway holds at most ${MAX_SERVERS} servers; remove one first.`)
  }
}

async function save({ store, record }: ChangingAdmin, { server, target }: Planned, input: Input): Promise<void> {
  await checkRoom(store, server)
  await store.servers.save(server)
  await store.servers.setTarget(server.id, target)
  await record({ action: 'server.add', subject: server.id, server_id: server.id, details: withoutSecrets(input) })
}

/** Neither resolves nor dials, so it can be part of a larger change. */
export const saveNewServer = operation({
  summary: 'Register a server without trying it',
  input,
  async run(admin, input): Promise<Server> {
    const planned = await plan(admin, input)
    await change(admin, (changing) => save(changing, planned, input))
    return planned.server
  },
})

export const addServer = operation({
  summary: 'Try a server and register it. One that does not answer is still saved, with a warning',
  input,
  async run(admin, input): Promise<TriedServerView> {
    const planned = await plan(admin, input)
    const { server, target } = planned
    await checkAddress(server, target, admin)
    await checkRoom(admin.store, server)
    const findings = await examineServer(admin.store, server, target, { twice: true })
    await change(admin, async (changing) => {
      if (admin.signal?.aborted) throw new Problem('unavailable', 'Cancelled; nothing was saved.')
      const tools = await toolsFound(changing.store, server, findings.found)
      await reviewServerRules(changing.store, server, { allow_unknown_tools: input.allow_unknown_tools, tools })
      await save(changing, planned, input)
      await recordFindings(changing, server, findings)
    }).catch((error) => {
      removeSandboxCache(admin.store.home, server.id)
      throw error
    })
    const tried = await triedView(admin, server, findings)
    return { ...tried, warnings: [...warnOfBareToken(input), ...tried.warnings] }
  },
})
