import { z } from 'zod'
import { isoTime } from '../../store/ledger/record-rows.ts'
import type { UsageGroup, UsageRow } from '../../store/ledger/usage.ts'
import { addUp, sumExactly } from '../../store/ledger/usage-exact.ts'
import { operation } from '../operation.ts'
import { resolveFilter, usageFilterFields } from './filter.ts'
import { type Names, namesOf } from './names.ts'

const GROUPS = { key: 'key_id', server: 'server_id', tool: 'tool', run: 'run_id', day: 'day', hour: 'hour' } as const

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
}

export const usage = operation({
  summary: 'Sum the calls, errors, refusals and cost in the ledger',
  input: z.strictObject({
    by: z.enum(['key', 'server', 'tool', 'run', 'day', 'hour']).default('key'),
    ...usageFilterFields,
  }),
  async run({ store }, { by, ...input }) {
    const rows = await sumExactly(store, GROUPS[by], await resolveFilter(store, input))
    if (by !== 'day' && by !== 'hour') rows.sort((a, b) => b.cost_micro_usd - a.cost_micro_usd)
    const names = await namesOf(store, by === 'key' || by === 'server' ? rows.map(({ group }) => group as string) : [])
    const data = rows.map((row): UsageLine => ({ ...label(GROUPS[by], row.group, names), ...figures(row) }))
    return { by, data, total: figures(addUp('', rows)) }
  },
})

function label(by: UsageGroup, group: string | number, names: Names): Pick<UsageLine, 'id' | 'name'> {
  if (typeof group === 'number') {
    const id = isoTime(group)
    return { id, name: by === 'day' ? id.slice(0, 10) : `${id.slice(0, 16)}Z` }
  }
  const name = by === 'key_id' || by === 'server_id' ? names[group] : undefined
  return { id: group || null, name: name ?? (group || null) }
}

function figures({ calls, errors, refusals, cost_micro_usd, latency_ms }: UsageRow): UsageFigures {
  const avg_latency_ms = calls === 0 ? null : Math.round((10 * latency_ms) / calls) / 10
  return { calls, errors, refusals, cost_micro_usd, avg_latency_ms }
}
