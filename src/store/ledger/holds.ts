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
const pack = (c: Charge, accountIds: string[], ruleSetId: number, leg: number, at: number) =>
  [c.kind, c.request_id, c.server_id, c.key_id, c.run_id, c.tool, c.args_fp, c.args_len, c.approval, c.price, accountIds, ruleSetId, leg, at,
    (c.person_id || c.extras || c.flow) ? { person_id: c.person_id, extras: c.extras, flow: c.flow } : null] as const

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

/** Adds and removes holds. Those of one batch share a row, which halves the ledger's work for each. */
export class LockedHolds {
  /** The open slots of each row that has been read or written. */
  readonly #open = new Map<number, number>()
  readonly #touched = new Set<number>()
  #added: Packed[][] = []
  #firstRow = 0

  /** Locks the rows that a batch may remove holds from. It adds rows from `firstRow` on. */
  async load(tx: Transaction, firstRow: number, rows: Iterable<number>): Promise<void> {
    this.#firstRow = firstRow
    const missing = [...rows].filter((row) => !this.#open.has(row))
    if (missing.length === 0) return
    const select = `SELECT id, open FROM holds WHERE id ${tx.inList} ORDER BY id ${tx.forUpdate}`
    for (const { id, open } of await tx.all<{ id: number; open: number }>(select, missing)) this.#open.set(id, open)
  }

  add(call: Charge, accountIds: string[], ruleSetId: number, leg: number, at: number): Placed {
    if ((this.#added.at(-1)?.length ?? SLOTS) === SLOTS) this.#added.push([])
    const slot = (this.#added.at(-1) as Packed[]).push(pack(call, accountIds, ruleSetId, leg, at)) - 1
    return { ruleSetId, leg, at, row: this.#firstRow + this.#added.length - 1, slot }
  }

  /** Returns false if the hold was already gone. */
  remove({ row, slot }: Placed): boolean {
    const open = this.#open.get(row) ?? 0
    if ((open & (1 << slot)) === 0) return false
    this.#open.set(row, open & ~(1 << slot))
    this.#touched.add(row)
    return true
  }

  save(tx: Transaction, process_id: string): void {
    for (const row of this.#touched) {
      const open = this.#open.get(row)
      if (open) tx.defer('UPDATE holds SET open = ? WHERE id = ?', open, row)
      else if (this.#open.delete(row)) tx.defer('DELETE FROM holds WHERE id = ?', row)
    }
    const rows = this.#added.map((holds, index) => ({
      id: this.#firstRow + index,
      process_id,
      open: 2 ** holds.length - 1,
      calls: JSON.stringify(holds),
    }))
    for (const { id, open } of rows) this.#open.set(id, open)
    tx.insertRows('holds', rows)
    this.#touched.clear()
    this.#added = []
  }
}
