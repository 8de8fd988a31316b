/** What trying a server shows: finding it out, putting it on record, and comparing it with the rules. */

import { knownToolsOf } from '../../gateway/keys/known-tools.ts'
import { pinnedDefinition } from '../../gateway/listings/definition.ts'
import { NO_CAPABILITIES, recordListing } from '../../gateway/listings/record.ts'
import { type KnownTools, knownTool, type ToolDefinition } from '../../policy/known-tool.ts'
import { toolFilter } from '../../policy/review-rules.ts'
import { ToolList } from '../../policy/tool-entries.ts'
import { Problem } from '../../problem.ts'
import type { Server, Target } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { type Probe, ProbeFailed, type ProbeOptions, probeServer } from '../../upstream/client/probe.ts'
import { withoutFlags } from '../../upstream/failures.ts'
import type { JsonNode } from '../../wire/json.ts'
import { change } from '../change.ts'
import type { Admin } from '../operation.ts'
import { reviewServerRules } from '../rules/unknown-tools.ts'
import { storedTarget } from './target.ts'
import { changedPins, type ServerView, serverView } from './view.ts'

export interface TestResult {
  tools: string[]
  permitted: string[]
  /** In the allowlist, but not on the server. */
  missing: string[]
  /** The server's own words, and their fingerprint, which an edit can give back as `reviewed`. */
  definitions: { name: string; description: string; fp: string }[]
  /** True if a second copy of its command was started beside the first, and failed. */
  cannot_run_twice: boolean
  warnings: string[]
}

/** `test` is null if the server was not tried, or did not answer. */
export type TriedServerView = ServerView & { test: TestResult | null; warnings: string[] }

export interface Findings {
  target: Target
  found: Probe | ProbeFailed
}

/** Dials the server, which need not be saved yet. */
export async function examineServer(
  store: Store,
  server: Server,
  target: Target,
  options?: ProbeOptions,
): Promise<Findings> {
  const found = await probeServer(store, server, target, options).catch((error: Error) => {
    if (error instanceof ProbeFailed) return error
    throw error
  })
  return { target, found }
}

/** What a failed command printed may repeat its sealed arguments, so it is never stored or sent over HTTP. */
const publicCause = ({ message }: Problem, { name }: Server): string =>
  withoutFlags(message.replace(/ It printed: .*/s, ` For its output, run: sablegw servers test ${name}`))

export const causeFor = ({ isLocal }: Admin, server: Server, failure: Problem): string =>
  isLocal ? failure.message : publicCause(failure, server)

/** A per-person server may well refuse the gateway itself. */
const wantsAccount = ({ per_person }: Server, { failure }: ProbeFailed): boolean =>
  per_person === true && failure.code === 'upstream_auth'

/** Does nothing if the server was removed or pointed elsewhere meanwhile. */
export function recordFindings(admin: Admin, server: Server, { target, found }: Findings): Promise<void> {
  return change(admin, async ({ store, record }) => {
    if (JSON.stringify(await storedTarget(store, server)) !== JSON.stringify(target)) return
    const isFailing = found instanceof Problem && !wantsAccount(server, found)
    await store.servers.setHealth(server.id, isFailing ? publicCause(found, server) : null)
    if (found instanceof Problem) return
    await recordListing(store, { server, credential: '', capabilities: NO_CAPABILITIES }, found)
    if (found.movedTo === undefined || target.transport !== 'http') return
    await store.servers.setTarget(server.id, { ...target, url: found.movedTo })
    await record({ action: 'server.edit', subject: server.id, server_id: server.id, details: { sealed: ['url'] } })
  })
}

/** The tools on record, with the classes that were accepted, and any others that were just listed. */
export async function toolsFound(store: Store, server: Server, found: Findings['found']): Promise<KnownTools> {
  const recorded = await knownToolsOf(store, server.id)
  if (found instanceof Problem) return recorded
  const definitions = found.tools.map((tool) => tool.value() as ToolDefinition & { name: string })
  return new Map([...definitions.map((it) => [it.name, knownTool(it.name, it, it)] as const), ...recorded])
}

/** A definition becomes the accepted one when it is first recorded, so it must be the one that the person read. */
export function checkReviewed(
  admin: Admin,
  server: Server,
  { found }: Findings,
  reviewed: Record<string, string>,
): void {
  if (found instanceof Problem) {
    throw new Problem('upstream_failed', `Nothing was saved. ${causeFor(admin, server, found)}`)
  }
  const changed = definitionsOf(found.tools).find(
    ({ name, fp }) => Object.hasOwn(reviewed, name) && reviewed[name] !== fp,
  )
  if (!changed) return
  const cause = `The server has changed the tool "${changed.name}" since you read it`
  throw new Problem('conflict', `${cause}, so nothing was saved. Look at its tools again.`)
}

const definitionsOf = (tools: JsonNode[]): TestResult['definitions'] =>
  tools.map((tool) => ({
    name: tool.get('name')?.string() as string,
    description: tool.get('description')?.string() ?? '',
    fp: pinnedDefinition(tool).fp,
  }))

/** `before` is the server as it was before the change that led to this test. */
export async function testResult(store: Store, server: Server, probe: Probe, before?: Server): Promise<TestResult> {
  const tools = await toolsFound(store, server, probe)
  const definitions = definitionsOf(probe.tools)
  const listed = new Set(definitions.map(({ name }) => name))
  const permits = toolFilter(server, server.rules, true)
  const allowed = new ToolList(server.rules.allowed_tools ?? [], { server, isServersOwn: true, isGuard: false })
  const warnings = await reviewServerRules(store, server, { before, allow_unknown_tools: true, tools })
  const changed = (await changedPins(store, server)).map(({ tool }) => tool)
  if (changed.length > 0) {
    const effect = server.pin ? 'new or changed, and refused until accepted' : 'new or changed'
    warnings.push(`${changed.join(', ')}: ${effect}; see "sablegw servers show ${server.name}".`)
  }
  if (probe.cannotRunTwice) {
    const cause = 'A second copy of this command fails while the first runs, so only one client could use it'
    warnings.push(`${cause}. To give all keys one process, run: sablegw servers edit ${server.name} --shared`)
  }
  if (probe.movedTo)
    warnings.unshift(`The server redirects to ${new URL(probe.movedTo).pathname}, so that URL was stored.`)
  return {
    tools: [...listed],
    permitted: [...listed].filter((name) => permits(name, tools.get(name))),
    missing: [...allowed.names.keys()].filter((name) => !listed.has(name)),
    definitions,
    cannot_run_twice: probe.cannotRunTwice ?? false,
    warnings,
  }
}

/** A server that has just been saved and tried. A failure is only a warning. */
export async function triedView(
  admin: Admin,
  server: Server,
  { found }: Findings,
  before?: Server,
): Promise<TriedServerView> {
  const view = await serverView(admin.store, server)
  if (found instanceof Problem) {
    const warning = wantsAccount(server, found)
      ? 'Saved. Its tools will be known once someone has connected an account.'
      : `Saved, but its test failed. ${causeFor(admin, server, found)}`
    return { ...view, test: null, warnings: [warning] }
  }
  const test = await testResult(admin.store, server, found, before)
  return { ...view, test, warnings: test.warnings }
}
