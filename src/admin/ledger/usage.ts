import { z } from 'zod'
import { type Names, namesOf } from '../../store/ledger/names.ts'
import type { UsageSums } from '../../store/ledger/usage.ts'
import { operation, parseInput } from '../operation.ts'
import { EVERYONE } from '../roles.ts'
import { AGE, resolveFilter, usageFilterFields } from './filter.ts'
import { limitField, MAX_PAGE, offsetField, offsetPage } from './paging.ts'

const GROUPS = {
  key: 'key_id',
  server: 'server_id',
  tool: 'tool',
  'server-tool': 'server_tool',
  run: 'run_id',
  person: 'person_id',
  day: 'day',
  hour: 'hour',
} as const

type By = keyof typeof GROUPS

export interface UsageFigures {
  calls: number
  errors: number
  refusals: number
  cost_micro_usd: number
  /** Null without a call. */
  avg_latency_ms: number | null
}

export interface UsageLine extends UsageFigures {
  /** Null for the records that have no such subject, such as calls without a run. */
  id: string | null
  name: string | null
  /** Only by `server-tool`. */
  server_id?: string | null
  tool?: string | null
}

export const usage = operation({
  summary: 'Sum the calls, errors, refusals and cost in the ledger',
  roles: EVERYONE,
  input: z.strictObject({
    by: z.enum(Object.keys(GROUPS) as By[]).default('key'),
    ...usageFilterFields,
    since: z.string().optional().describe('A date, an ISO time or an age such as 24h'),
    until: z.string().optional().describe('Like since, and exclusive'),
    sort: z
      .enum(['cost', 'calls'])
      .optional()
      .describe('Highest first. By default by cost, and days and hours by time'),
    limit: limitField.optional().describe(`At most and by default ${MAX_PAGE}`),
    offset: offsetField,
  }),
  async run(admin, { by, sort, limit, offset, ...input }) {
    const filter = await resolveFilter(admin, parseInput(z.object(usageFilterFields), input))
    const order = sort ?? (by === 'day' || by === 'hour' ? undefined : 'cost')
    const { rows, total, groups } = await admin.store.usage.report(GROUPS[by], filter, {
      // Whoever asks for the last 30 days should get an answer, even just after those before were pruned.
      mustBeExact: [input.since, input.until].some((time) => time !== undefined && !AGE.test(time)),
      sort: order === 'cost' ? 'cost_micro_usd' : order,
      // A long answer holds up nobody on the command line.
      limit: limit ?? (admin.isLocal ? undefined : MAX_PAGE),
      offset,
    })
    const ids =
      GROUPS[by].startsWith('server') || by === 'key' || by === 'person' ? rows.map(({ group }) => idOf(group)) : []
    const names = await namesOf(admin.store, ids)
    const data = rows.map((row): UsageLine => ({ ...label(by, row.group, names), ...figures(row) }))
    return { by, data, total: figures(total), ...offsetPage(offset + rows.length < groups, offset + rows.length) }
  },
})

const idOf = (group: string | number): string => String(group).split('/', 1)[0] as string

function label(by: By, group: string | number, names: Names): Omit<UsageLine, keyof UsageFigures> {
  if (typeof group === 'number') {
    const id = new Date(group).toISOString()
    return { id, name: by === 'day' ? id.slice(0, 10) : `${id.slice(0, 16)}Z` }
  }
  if (by === 'tool' || by === 'run') return { id: group || null, name: group || null }
  const id = idOf(group)
  const name = names[id] ?? id
  if (by !== 'server-tool') return { id: id || null, name: name || null }
  const tool = group.slice(id.length + 1)
  return {
    id: id || tool ? group : null,
    name: [name, tool].filter(Boolean).join('/') || null,
    server_id: id || null,
    tool: tool || null,
  }
}

function figures({ calls, errors, refusals, cost_micro_usd, latency_ms }: UsageSums): UsageFigures {
  const avg_latency_ms = calls === 0 ? null : Math.round((10 * latency_ms) / calls) / 10
  return { calls, errors, refusals, cost_micro_usd, avg_latency_ms }
}
