import { knownToolsOf } from '../../gateway/keys/known-tools.ts'
import { type Item, listingOfPins, type ToolNote } from '../../gateway/listings/listing.ts'
import { listingKey, listingOnRecord, NO_CAPABILITIES } from '../../gateway/listings/record.ts'
import type { FlowLabel } from '../../policy/flow.ts'
import { FlowLabels } from '../../policy/flow-labels.ts'
import { type ToolClass, UNKNOWN_TOOL } from '../../policy/known-tool.ts'
import { toolFilter } from '../../policy/review-rules.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { type AccountKind, accountsOn } from '../../upstream/credentials/accounts.ts'
import { byRef, noInput } from '../fields.ts'
import { operation } from '../operation.ts'
import { AUDITORS } from '../roles.ts'
import { type DiffLine, definitionDiff } from './definition-diff.ts'
import { registeredServer } from './registered.ts'
import { changedPins, type ServerView, serverView } from './view.ts'

export interface ToolChange {
  tool: string
  /** Null for a tool that is new. */
  accepted_fp: string | null
  seen_fp: string
  diff: DiffLine[]
}

/** A tool as the server last listed it. */
export interface ToolView {
  name: string
  description: string
  fp: string
  /** As allowlists see them. */
  classes: ToolClass[]
  /** As guards see them. */
  possible_classes: ToolClass[]
  /** What the flow rule takes it for. */
  labels: FlowLabel[]
  permitted: boolean
  /** False if the latest plain listing lacks it: it was removed, or is only for clients with some capability. */
  listed: boolean
}

export interface ServerDetails extends ServerView {
  changes: ToolChange[]
  definitions: ToolView[]
  /** The tools that the one URL adapts or leaves out. */
  tool_notes: ToolNote[]
  /** Who has connected an account of their own. */
  accounts: { person_id: string; person_name: string; kind: AccountKind }[]
}

async function toolViews(store: Store, server: Server, latest: Item[]): Promise<ToolView[]> {
  const listed = new Set(latest.map(({ id }) => id))
  const tools = [...latest, ...(await listingOfPins(store, server)).tools.filter(({ id }) => !listed.has(id))]
  const known = await knownToolsOf(store, server.id)
  const [labels, permits] = [new FlowLabels(server, known), toolFilter(server, server.rules, true)]
  return tools.map(({ id: name, json, fp = '' }) => ({
    name,
    description: String(JSON.parse(json).description ?? ''),
    fp,
    classes: (known.get(name) ?? UNKNOWN_TOOL).classes,
    possible_classes: (known.get(name) ?? UNKNOWN_TOOL).possibleClasses,
    labels: labels.ofTool(name),
    listed: listed.has(name),
    permitted: permits(name, known.get(name)),
  }))
}

export const listServers = operation({
  summary: 'List the servers',
  roles: AUDITORS,
  input: noInput,
  run: async ({ store }): Promise<{ data: ServerView[] }> => ({
    data: await Promise.all((await store.servers.registered()).map((server) => serverView(store, server))),
  }),
})

export const showServer = operation({
  summary: 'Show a server, with its tools on record and a diff of each that has changed',
  roles: AUDITORS,
  input: byRef,
  async run({ store }, { id }): Promise<ServerDetails> {
    const server = await registeredServer(store, id)
    const changes = (await changedPins(store, server)).map(({ tool, accepted_fp, accepted, seen_fp, seen }) => ({
      tool,
      accepted_fp,
      seen_fp,
      diff: definitionDiff(accepted, seen),
    }))
    const kinds = await accountsOn(store, server.id)
    const people = await store.people.byIds([...kinds.keys()])
    const accounts = [...kinds].map(([id, kind]) => ({ person_id: id, person_name: people.get(id)?.name ?? id, kind }))
    // A server that lists nothing to the gateway itself is shown as someone's account saw it.
    const listingOf = (credential = ''): ReturnType<typeof listingOnRecord> =>
      listingOnRecord(store, listingKey({ server, credential, capabilities: NO_CAPABILITIES }))
    const listing = (await listingOf()) ?? (await listingOf(accounts[0]?.person_id))
    const definitions = await toolViews(store, server, listing?.tools ?? [])
    return { ...(await serverView(store, server)), changes, definitions, tool_notes: listing?.notes ?? [], accounts }
  },
})
