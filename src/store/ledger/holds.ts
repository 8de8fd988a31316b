import type { FlowCall } from '../../policy/flow.ts'
import type { CallFacts } from '../../receipts/call-receipt.ts'
import type { Connection, Transaction } from '../db/engine.ts'
import type { Schema } from '../db/schema.ts'
import { readPolicy } from './rule-sets.ts'

/** A call that is about to be forwarded. For a read, `tool` is the method and `args_fp` covers its params. */
export interface Charge extends CallFacts {
  kind: 'mcp_call' | 'mcp_read'
  price: number
  flow?: FlowCall
}

/** What the store adds to a call whose price it has taken. */
export interface Placed {
  ruleSetId: number
  leg: number
  at: number
  /** Where it is stored. */
  row: number
  slot: number
}

/** A call whose price is taken and whose receipt is still owed. */
export interface Hold extends Placed {
  call: Charge
  accountIds: string[]
}

/** Each slot is one bit of a row's `open`. */
export const SLOTS = 30

type Packed = ReturnType<typeof pack>

// biome-ignore format: the same order as in `unpack`
const pack = ({ call: c, accountIds, ruleSetId, leg, at }: Hold) =>
  [c.kind, c.request_id, c.server_id, c.key_id, c.run_id, c.tool, c.args_fp, c.args_len, c.approval, c.price, accountIds, ruleSetId, leg, at,
    { person_id: c.person_id, extras: c.extras, flow: c.flow }] as const

function unpack(packed: Packed, row: number, slot: number): Hold {
  // biome-ignore format: the same order as in `pack`
  const [kind, request_id, server_id, key_id, run_id, tool, args_fp, args_len, approval, price, accountIds, ruleSetId, leg, at, optional] = packed
  const call = { kind, request_id, server_id, key_id, run_id, tool, args_fp, args_len, policy: '', approval, price }
  return { call: { ...call, ...optional }, accountIds, ruleSetId, leg, at, row, slot }
}

/** The calls in flight: those of one process, or of all. */
export async function listHolds(connection: Connection, processId?: string): Promise<Hold[]> {
  const rows = await (processId === undefined
    ? connection.all<Schema['holds']>('SELECT * FROM holds')
    : connection.all<Schema['holds']>('SELECT * FROM holds WHERE process_id = ?', processId))
  const holds = rows.flatMap(({ id, open, calls }) =>
    (JSON.parse(calls) as Packed[]).flatMap((packed, slot) => (open & (1 << slot) ? unpack(packed, id, slot) : [])),
  )
  const policies = new Map<number, string>()
  for (const { call, ruleSetId } of holds) {
    call.policy = policies.get(ruleSetId) ?? (await readPolicy(connection, ruleSetId))
    policies.set(ruleSetId, call.policy)
  }
  return holds
}

/** The holds that a batch adds and removes. Those that it adds share a row, which halves the ledger's work for each. */
export class BatchHolds {
  readonly #firstRow: number
  readonly #added: Packed[][] = []
  /** The open slots of each row. */
  readonly #open: Map<number, number>

  constructor(firstRow: number, open: Map<number, number>) {
    this.#firstRow = firstRow
    this.#open = open
  }

  /** Locks the rows that the batch may remove holds from. It adds rows from `firstRow` on. */
  static async load(tx: Transaction, firstRow: number, rows: number[]): Promise<BatchHolds> {
    const select = `SELECT id, open FROM holds WHERE id ${tx.inList} ORDER BY id ${tx.forUpdate}`
    const found = rows.length > 0 ? await tx.all<{ id: number; open: number }>(select, rows) : []
    return new BatchHolds(firstRow, new Map(found.map(({ id, open }) => [id, open])))
  }

  add(call: Charge, accountIds: string[], ruleSetId: number, leg: number, at: number): Placed {
    if ((this.#added.at(-1)?.length ?? SLOTS) === SLOTS) this.#added.push([])
    const last = this.#added.at(-1) as Packed[]
    const [row, slot] = [this.#firstRow + this.#added.length - 1, last.length]
    last.push(pack({ call, accountIds, ruleSetId, leg, at, row, slot }))
    return { ruleSetId, leg, at, row, slot }
  }

  /** Returns false if the hold was already gone. */
  remove({ row, slot }: Placed): boolean {
    const open = this.#open.get(row) ?? 0
    if ((open & (1 << slot)) === 0) return false
    this.#open.set(row, open & ~(1 << slot))
    return true
  }

  save(tx: Transaction, process_id: string): void {
    for (const [row, open] of this.#open) {
      if (open === 0) tx.defer('DELETE FROM holds WHERE id = ?', row)
      else tx.defer('UPDATE holds SET open = ? WHERE id = ?', open, row)
    }
    const rows = this.#added.map((holds, index) => ({
      id: this.#firstRow + index,
      process_id,
      open: 2 ** holds.length - 1,
      calls: JSON.stringify(holds),
    }))
    tx.insertRows('holds', rows)
  }
}
