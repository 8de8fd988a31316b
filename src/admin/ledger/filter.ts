import { z } from 'zod'
import { UNIT_MS } from '../../policy/periods.ts'
import { notFound, Problem } from '../../problem.ts'
import { delegatedFrom, type KeyName, keysCalled } from '../../store/ledger/names.ts'
import type { RecordFilter } from '../../store/ledger/record-filter.ts'
import type { Admin } from '../operation.ts'
import { ownerScope } from '../roles.ts'

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/

export const AGE: RegExp = /^(\d{1,6})([smhdw])$/

function parseMoment(text: string): number {
  const [, amount, unit] = AGE.exec(text) ?? []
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

/** PostgreSQL refuses a NUL in a parameter, and no column holds one. */
const text = z
  .string()
  .min(1)
  .refine((value) => !value.includes('\0'), 'must have no NUL')

export const searchField = z.union([z.literal(''), text.max(256)]).optional()

export const usageFilterFields = {
  key: text.optional().describe("A key's id or name"),
  delegated: z.union([z.boolean(), z.stringbool()]).optional().describe('With key, also the keys delegated from it'),
  server: text.optional().describe("A server's id or name"),
  tool: text.optional(),
  run: text.optional().describe('A run id'),
  person: text.optional().describe("A person's id or name"),
  since: moment.optional().describe('A date, an ISO time or an age such as 24h'),
  until: moment.optional().describe('Like since, and exclusive'),
}

const KINDS = ['mcp_call', 'mcp_read', 'mcp_refusal', 'approval', 'tool_change', 'admin', 'run', 'prune', 'restore']

export const recordFilterInput = z.strictObject({
  ...usageFilterFields,
  kind: z.enum(KINDS).optional(),
  status: text.optional().describe("A call's status or a refusal's code"),
  node: text.optional().describe("Only this node's chain"),
})

/** Whatever a member or approver asks for, the filter keeps to their own records. */
export async function resolveFilter(admin: Admin, input: z.output<typeof recordFilterInput>): Promise<RecordFilter> {
  const { store } = admin
  const { key, delegated, server, tool, run, person, since, until, kind, status, node } = input
  if (since !== undefined && until !== undefined && since > until) {
    throw new Problem('invalid_input', 'Invalid since: it is later than until.')
  }
  if (delegated && key === undefined) throw new Problem('invalid_input', 'Invalid delegated: it needs a key.')
  if (node !== undefined && (await store.records.chains(node)).length === 0) throw notFound('node', node)
  const key_id = key === undefined ? undefined : await resolveKey(admin, key)
  return {
    key_id,
    delegated_ids: key_id && delegated ? await delegatedFrom(store, key_id) : undefined,
    server_id: server === undefined ? undefined : await resolveServer(admin, server),
    person_id: await resolvePerson(admin, person),
    ...{ tool, run_id: run, since, until, kind, status, node_id: node },
  }
}

/** Records outlive a delegated key's place in the registry, and another person's key is not found. */
async function resolveKey(admin: Admin, ref: string): Promise<string> {
  const called = await keysCalled(admin.store, ref, ownerScope(admin))
  if (called.length === 0) throw notFound('key', ref)
  if (called.length === 1) return (called[0] as KeyName).id
  const meant = await admin.store.keys.resolve(ref).catch(() => undefined)
  if (meant && called.some(({ id }) => id === meant.id)) return meant.id
  throw new Problem('conflict', `More than one key is named "${ref}"; use its id.`)
}

/** To a member, a server that does not exist looks like one that they never called. */
async function resolveServer(admin: Admin, ref: string): Promise<string> {
  try {
    return (await admin.store.servers.resolve(ref)).id
  } catch (error) {
    if (ownerScope(admin) !== undefined && error instanceof Problem && error.code === 'not_found') return ref
    throw error
  }
}

async function resolvePerson(admin: Admin, ref: string | undefined): Promise<string | undefined> {
  const own = ownerScope(admin)
  if (ref === undefined) return own
  if (own === undefined) return (await admin.store.people.resolve(ref)).id
  if (ref === own || ref === admin.person?.name) return own
  throw new Problem('forbidden', 'You may only see your own calls.')
}
