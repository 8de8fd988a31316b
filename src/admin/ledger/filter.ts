import { z } from 'zod'
import { UNIT_MS } from '../../policy/periods.ts'
import { Problem } from '../../problem.ts'
import type { RecordFilter } from '../../store/ledger/records.ts'
import type { Store } from '../../store/store.ts'

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/

function parseMoment(text: string): number {
  const [, amount, unit] = /^(\d{1,6})([smhdw])$/.exec(text) ?? []
  if (unit) return Date.now() - Number(amount) * (UNIT_MS[unit] as number)
  const [, day, time = '00:00', zone = 'Z'] = ISO_TIME.exec(text) ?? []
  // Date.parse rolls 30 February over into March.
  const isRealDay = new Date(`${day}T00:00Z`).toJSON()?.startsWith(day as string)
  return isRealDay ? Date.parse(`${day}T${time}${zone}`) : Number.NaN
}

/** A moment in milliseconds, from a date, an ISO time (UTC unless it names a zone) or an age. */
export const moment = z
  .string()
  .transform((text) => Math.max(0, parseMoment(text)))
  .refine(Number.isFinite, 'expected a date (2027-01-31), a time (2027-01-31T09:30Z) or an age (24h, 7d)')

export const usageFilterFields = {
  key: z.string().optional().describe("A key's id or name"),
  server: z.string().optional().describe("A server's id or name"),
  tool: z.string().min(1).optional(),
  run: z.string().min(1).optional().describe('A run id'),
  since: moment.optional().describe('A date, an ISO time or an age such as 24h'),
  until: moment.optional().describe('Like since, and exclusive'),
}

const KINDS = ['mcp_call', 'mcp_read', 'mcp_refusal', 'approval', 'tool_change', 'admin', 'run', 'prune', 'restore']

export const recordFilterInput = z.strictObject({
  ...usageFilterFields,
  kind: z.enum(KINDS).optional(),
  status: z.string().min(1).optional().describe("A call's status or a refusal's code"),
})

export async function resolveFilter(store: Store, input: z.output<typeof recordFilterInput>): Promise<RecordFilter> {
  const { key, server, tool, run, since, until, kind, status } = input
  if (since !== undefined && until !== undefined && since > until) {
    throw new Problem('invalid_input', 'Invalid since: it is later than until.')
  }
  const key_id = key === undefined ? undefined : (await store.keys.resolve(key)).id
  const server_id = server === undefined ? undefined : (await store.servers.resolve(server)).id
  return { key_id, server_id, tool, run_id: run, since, until, kind, status }
}
