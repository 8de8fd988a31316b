import { z } from 'zod'
import { loadAgent } from '../../gateway/keys/agent.ts'
import { NO_RULES, type Rules, wholeRules } from '../../policy/rules.ts'
import { literalEntry } from '../../policy/tool-entries.ts'
import { Problem } from '../../problem.ts'
import type { RecordFilter } from '../../store/ledger/record-filter.ts'
import { parseRecord } from '../../store/ledger/records.ts'
import type { Store } from '../../store/store.ts'
import { displayName, ref } from '../fields.ts'
import { accessOf } from '../keys/access.ts'
import { moment, resolveFilter } from '../ledger/filter.ts'
import { operation } from '../operation.ts'
import { AUDITORS } from '../roles.ts'
import { createPolicy, type PolicyView } from './operations.ts'

export interface Suggestion extends Required<Rules> {
  key_id: string
  key_name: string
  since: string
  /** The calls of the key, and of those delegated from it, that reached a server. */
  used: { server: string; tool: string; calls: number }[]
  server_names: string[]
  /** What the key may use today, and could not under these rules. */
  takes_away: { tools: string[]; prompts: boolean; resources: boolean }
  /** Set if it was saved. */
  policy: PolicyView | null
}

/** The ledger says that a prompt or a resource was read, and never which. */
async function serversRead(
  store: Store,
  filter: RecordFilter,
): Promise<{ prompts: Set<string>; resources: Set<string> }> {
  const servers = { prompts: new Set<string>(), resources: new Set<string>() }
  const reads = { ...filter, kind: 'mcp_read' }
  for await (const rows of store.records.merge(await store.records.between({ filter: reads }), reads)) {
    for (const record of rows.map(parseRecord)) {
      const [kind] = record.kind === 'mcp_read' ? record.method.split('/') : []
      if (kind === 'prompts' || kind === 'resources') servers[kind].add(record.server_id as string)
    }
  }
  return servers
}

export const suggestPolicy = operation({
  summary: "Give the narrowest rules that would have let a key's recorded calls through",
  roles: AUDITORS,
  input: z.strictObject({
    key: ref,
    since: moment.prefault('7d').describe('A date, an ISO time or an age such as 24h'),
    save: displayName.optional().describe('Makes them a policy of this name'),
  }),
  async run(admin, { key: keyRef, since, save }): Promise<Suggestion> {
    const { store } = admin
    const agent = await loadAgent(store, await store.keys.resolve(keyRef))
    const { key } = agent
    const filter = await resolveFilter(admin, { key: key.id, delegated: true, since })
    const names = new Map((await store.servers.registered()).map(({ id, name }) => [id, name]))
    const used = (await store.usage.sum('server_tool', filter)).flatMap(({ group, calls }) => {
      const [, serverId = '', tool] = /^([^/]*)\/(.*)$/s.exec(String(group)) ?? []
      const server = names.get(serverId)
      return server && tool && calls > 0 ? { server, tool, calls } : []
    })
    const read = await serversRead(store, filter)
    const namesOf = (ids: Set<string>): string[] => [...ids].flatMap((id) => names.get(id) ?? [])
    const current = agent.policy?.rules ?? NO_RULES
    // The key's guards stay, since its calls passed with them in force.
    const rules = wholeRules({
      ...current,
      allowed_tools: used.map(({ server, tool }) => `${server}/${literalEntry(tool)}`).sort(),
      allowed_prompts:
        read.prompts.size > 0 ? (current.allowed_prompts ?? namesOf(read.prompts).map((name) => `${name}/*`)) : [],
      allowed_resources: read.resources.size > 0 ? (current.allowed_resources ?? ['*']) : [],
    })
    const server_names = [
      ...new Set([...used.map(({ server }) => server), ...namesOf(read.prompts), ...namesOf(read.resources)]),
    ]
    if (save !== undefined && server_names.length === 0) {
      throw new Problem('conflict', `"${key.name}" made no call in that time, so the policy would permit nothing.`)
    }
    const access = await accessOf(store, agent)
    const kept = new Set(used.map(({ server, tool }) => `${server}/${tool}`))
    const permitted = access.flatMap((server) => server.tools.map(({ name }) => `${server.name}/${name}`))
    return {
      key_id: key.id,
      key_name: key.name,
      since: new Date(since).toISOString(),
      used,
      server_names: server_names.sort(),
      ...rules,
      takes_away: {
        tools: permitted.filter((tool) => !kept.has(tool)),
        prompts: read.prompts.size === 0 && access.some(({ prompts }) => prompts),
        resources: read.resources.size === 0 && access.some(({ resources }) => resources),
      },
      policy:
        save === undefined ? null : await createPolicy(admin, { name: save, ...rules, allow_unknown_tools: true }),
    }
  },
})
