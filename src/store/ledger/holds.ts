import { randomInt } from 'node:crypto'
import type { CallFacts } from '../../receipts/call-receipt.ts'
import type { Database } from '../db/database.ts'

/** A call that is about to be forwarded. For a read, `tool` is the method and `args_fp` covers its params. */
export interface Charge extends CallFacts {
  kind: 'mcp_call' | 'mcp_read'
  price: number
}

/** A call whose price is taken and whose receipt is still owed. */
export interface Hold {
  call: Charge
  accountIds: string[]
  ruleSetId: number
  leg: number
  at: number
  /** Where it is stored. */
  row: number
  slot: number
}

/** Each slot is one bit of a row's `open`. */
const SLOTS = 30

type Packed = ReturnType<typeof pack>

// biome-ignore format: the same order as in `unpack`
const pack = ({ call: c, accountIds, ruleSetId, leg, at }: Hold) =>
  [c.kind, c.request_id, c.server_id, c.key_id, c.run_id, c.tool, c.args_fp, c.args_len, c.approval, c.price, accountIds, ruleSetId, leg, at] as const

/** The calls in flight. Those of one commit share a row, which halves the ledger's work for each. */
export class Holds {
  readonly #db: Database
  /** The rows that this transaction adds, and the open slots of those that it has read. */
  #added: { row: number; processId: string; holds: Packed[] }[] = []
  #open: Map<number, number> | undefined

  constructor(db: Database) {
    this.#db = db
    db.register({ forget: () => this.#forget(), flush: () => this.#flush() })
  }

  /** Inside a transaction. Sets the hold's `row` and `slot`. */
  add(hold: Hold, processId: string): void {
    let last = this.#added.at(-1)
    if (!last || last.holds.length === SLOTS) {
      // Never used twice, so a settlement that is retried late cannot hit another call.
      last = { row: randomInt(2 ** 47), processId, holds: [] }
      this.#added.push(last)
    }
    hold.row = last.row
    hold.slot = last.holds.push(pack(hold)) - 1
  }

  /** Inside a later transaction. Returns false if the hold was already gone. */
  remove({ row, slot }: Hold): boolean {
    this.#open ??= new Map()
    const open = this.#open.get(row) ?? this.#db.value<number>('SELECT open FROM holds WHERE id = ?', row) ?? 0
    this.#open.set(row, open & ~(1 << slot))
    return (open & (1 << slot)) !== 0
  }

  owners(): string[] {
    const rows = this.#db.sql('SELECT DISTINCT process_id FROM holds').all() as { process_id: string }[]
    return rows.map(({ process_id }) => process_id)
  }

  /** Those of one process, or of all. */
  list(processId: string | null = null): Hold[] {
    const select = this.#db.sql('SELECT id, open, calls FROM holds WHERE process_id = ifnull(?, process_id)')
    return (select.all(processId) as { id: number; open: number; calls: string }[]).flatMap(({ id, open, calls }) =>
      (JSON.parse(calls) as Packed[]).flatMap((packed, slot) =>
        open & (1 << slot) ? this.#unpack(packed, id, slot) : [],
      ),
    )
  }

  #unpack(packed: Packed, row: number, slot: number): Hold {
    // biome-ignore format: the same order as in `pack`
    const [kind, request_id, server_id, key_id, run_id, tool, args_fp, args_len, approval, price, accountIds, ruleSetId, leg, at] = packed
    const policy = this.#db.value<string>('SELECT policy FROM rule_sets WHERE id = ?', ruleSetId) as string
    const call = { kind, request_id, server_id, key_id, run_id, tool, args_fp, args_len, policy, approval, price }
    return { call, accountIds, ruleSetId, leg, at, row, slot }
  }

  #forget(): void {
    this.#added = []
    this.#open = undefined
  }

  #flush(): void {
    for (const [row, open] of this.#open ?? []) {
      if (open === 0) this.#db.sql('DELETE FROM holds WHERE id = ?').run(row)
      else this.#db.sql('UPDATE holds SET open = ? WHERE id = ?').run(open, row)
    }
    for (const { row, processId, holds } of this.#added) {
      this.#db
        .sql('INSERT INTO holds VALUES (?, ?, ?, ?)')
        .run(row, processId, 2 ** holds.length - 1, JSON.stringify(holds))
    }
    this.#forget()
  }
}
