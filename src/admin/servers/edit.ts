import { isDeepStrictEqual } from 'node:util'
import { z } from 'zod'
import { mayPermit } from '../../gateway/listings/pins.ts'
import type { Server } from '../../store/registry/entities.ts'
import { type ChangingAdmin, change } from '../change.ts'
import { ref, toolName } from '../fields.ts'
import { type Admin, operation } from '../operation.ts'
import { checkArgumentRules, RULE_EDIT_FIELDS } from '../rules/fields.ts'
import { reviewServerRules } from '../rules/unknown-tools.ts'
import { checkVersion } from '../version.ts'
import { acceptDefinitions } from './accept.ts'
import {
  checkReviewed,
  examineServer,
  type Findings,
  recordFindings,
  type TriedServerView,
  toolsFound,
  triedView,
} from './findings.ts'
import { registeredServer } from './registered.ts'
import { refuseRenameWhileNamed } from './rename.ts'
import { replaceTarget } from './retarget.ts'
import { scrubSecrets } from './scrub.ts'
import { SERVER_FIELDS, serverName, withSettings } from './settings.ts'
import {
  changesTarget,
  checkAddress,
  checkTogether,
  storedTarget,
  warnOfBareToken,
  withoutSecrets,
  withTarget,
} from './target.ts'
import { TARGET_FIELDS } from './target-fields.ts'
import { tryServer } from './test.ts'
import { changedPins, serverVersion, serverView } from './view.ts'

const input = z.strictObject({
  id: ref,
  name: serverName.optional(),
  ...TARGET_FIELDS,
  ...SERVER_FIELDS,
  ...RULE_EDIT_FIELDS,
  drop_credentials: z
    .boolean()
    .optional()
    .describe('False refuses a change of address that would leave credentials behind. Otherwise a warning names them'),
  reviewed: z
    .record(toolName, z.string())
    .optional()
    .describe("The fp of each definition that was read, from the server's test. Nothing is saved if one has changed"),
})
type Input = z.output<typeof input>

interface Saved {
  server: Server
  before: Server
  /** Those of `warnings` that are about credentials left behind. */
  dropped: string[]
  warnings: string[]
}

/** Ticking a new tool accepts it. One that has changed waits until its whole diff has been read. */
async function acceptReviewed(
  changing: ChangingAdmin,
  before: Server,
  reviewed: Record<string, string>,
): Promise<void> {
  const pins = await changedPins(changing.store, await registeredServer(changing.store, before.id))
  const read = pins.filter(
    ({ tool, accepted_fp, seen_fp }) => accepted_fp === null && !mayPermit(before, tool) && reviewed[tool] === seen_fp,
  )
  if (read.length > 0) await acceptDefinitions(changing, { id: before.id, tools: read.map(({ tool }) => tool) })
}

async function save(changing: ChangingAdmin, { id, ...input }: Input, findings?: Findings): Promise<Saved> {
  const { store, record } = changing
  const current = await registeredServer(store, id)
  checkVersion(changing, serverVersion(current))
  const server = withSettings(current, input)
  if (changesTarget(input)) server.target_edits = (current.target_edits ?? 0) + 1
  if (server.name !== current.name) await refuseRenameWhileNamed(store, { ...server, name: current.name })
  const tools = findings && (await toolsFound(store, server, findings.found))
  const saving = { before: current, allow_unknown_tools: input.allow_unknown_tools, tools }
  const notes = await reviewServerRules(store, server, saving)
  const dropped = changesTarget(input) ? await replaceTarget(changing, server, input) : []
  if (server.per_person) checkTogether(server, await storedTarget(store, server))
  await store.servers.save(server)
  await record({ action: 'server.edit', subject: server.id, server_id: server.id, details: withoutSecrets(input) })
  if (findings) await recordFindings(changing, server, findings)
  if (input.reviewed) await acceptReviewed(changing, current, input.reviewed)
  return { server, before: current, dropped, warnings: [...dropped, ...notes] }
}

/** The checks that need the network, which must not hold up a change. */
async function lookAhead(admin: Admin, input: Input): Promise<Findings | undefined> {
  const { store } = admin
  const before = await registeredServer(store, input.id)
  const server = withSettings(before, input)
  const saving = { before, allow_unknown_tools: input.allow_unknown_tools }
  // A guard may name a tool that the server has added since it was last listed.
  const needsListing =
    input.reviewed ||
    (await reviewServerRules(store, server, saving).then(
      () => false,
      () => true,
    ))
  if (input.url === undefined && !needsListing) return undefined
  const target = withTarget(admin, await storedTarget(store, server), input)
  await checkAddress(server, target, admin)
  if (!needsListing) return undefined
  const findings = await examineServer(store, server, target)
  if (input.reviewed) checkReviewed(admin, server, findings, input.reviewed)
  return findings
}

/** Neither resolves nor dials, so it can be part of a larger change. */
export const saveServerEdit = operation({
  summary: 'Change a server without trying it',
  input: input.omit({ reviewed: true }),
  async run(admin, input): Promise<Saved> {
    await checkArgumentRules(input)
    return change(admin, (changing) => save(changing, input))
  },
})

export const editServer = operation({
  summary: 'Change a server. It is tried again if the way to reach it, or what it pins, changes',
  input,
  async run(admin, input): Promise<TriedServerView> {
    const { store } = admin
    await checkArgumentRules(input)
    const findings = await lookAhead(admin, input)
    const { server, before, ...saved } = await change(admin, (changing) => save(changing, input, findings))
    // What is pinned should be the definitions as they are now, not as they are at some later first call.
    const pinsMore =
      server.pin && (input.pin || !isDeepStrictEqual(before.rules.allowed_tools, server.rules.allowed_tools))
    if (!findings && !changesTarget(input) && !pinsMore) {
      return { ...(await serverView(store, server)), test: null, warnings: saved.warnings }
    }
    const lingering = changesTarget(input) ? await scrubSecrets(store) : []
    const tried = await (findings ? triedView(admin, server, findings, before) : tryServer(admin, server, before))
    return { ...tried, warnings: [...saved.dropped, ...lingering, ...warnOfBareToken(input), ...tried.warnings] }
  },
})
