import { Problem } from '../../problem.ts'
import { type CallEnding, type CallFacts, callReceiptText, withSignature } from '../../receipts/call-receipt.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import { type ChainLink, FIRST_PREV, type LedgerEvent } from '../../receipts/record.ts'
import { canonicalText } from '../../wire/canonical.ts'
import type { Database } from '../db/database.ts'
import { newRequestId } from '../ids.ts'
import type { Signer, Signers } from '../vault/signers.ts'
import { isoTime, NODE_ID, parseRow, SELECT_RECORDS, signedText } from './record-rows.ts'
import type { Usage } from './usage.ts'

export interface SignedReceipt {
  /** The receipt with its signature, as JSON. */
  text: string
  signedBytes: Buffer
  signature: string
  signer: string
}

interface Head {
  seq: number
  hash: string
  signer: Signer
}

/** Signs records and appends them to the chain. Every method must run inside a transaction. */
export class Chain {
  readonly #db: Database
  readonly #signers: Signers
  readonly #usage: Usage
  #head: Head | undefined

  constructor(db: Database, signers: Signers, usage: Usage) {
    this.#db = db
    this.#signers = signers
    this.#usage = usage
    db.register({ forget: () => this.forget() })
  }

  /** Makes the next record read the head and the signing key from the store. */
  forget(): void {
    this.#head = undefined
  }

  /** The receipt is kept as columns, which would alter a lone surrogate. The gateway lets none into a name. */
  appendCall(call: CallFacts, ruleSetId: number, ending: CallEnding, now: number): SignedReceipt {
    const head = this.#currentHead()
    const link = nextLink(head, now)
    const halves = callReceiptText(nodeCrypto, call, ending, link)
    const signed = halves[0] + halves[1]
    const signedBytes = Buffer.from(signed)
    const signature = head.signer.sign(signedBytes)
    // biome-ignore format: one line for each group of columns
    this.#db.sql("INSERT INTO records VALUES (?, 'mcp_call', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)").run(
      link.seq, ending.status, now, call.key_id, call.server_id, call.tool, call.run_id,
      ending.cost_micro_usd, ending.latency_ms, call.request_id, head.signer.id, signature, call.approval,
      ruleSetId, call.args_fp, call.args_len, ending.result_fp, ending.result_len, link.prev,
    )
    this.#advance(head, signedBytes)
    // Cut from the joined text, which is flat by now, so that sending it does not walk all its pieces again.
    const text = withSignature([signed.slice(0, halves[0].length), signed.slice(halves[0].length)], signature)
    return { text, signedBytes, signature, signer: link.signer }
  }

  append(event: LedgerEvent, now: number = Date.now()): void {
    const head = this.#currentHead()
    const record = { ...event, ...nextLink(head, now), v: 1, request_id: event.request_id ?? newRequestId('rec') }
    const text = canonicalText(record)
    const signedBytes = Buffer.from(text)
    const status = event.kind === 'mcp_read' ? event.status : event.kind === 'mcp_refusal' ? event.code : null
    // biome-ignore format: one line for each group of columns
    this.#db.sql(`
      INSERT INTO records (seq, kind, status, at, key_id, server_id, tool, run_id, request_id, signer_id, signature, detail)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`).run(
      record.seq, event.kind, status, now,
      event.key_id ?? null, event.server_id ?? null, event.tool ?? null, event.run_id ?? null,
      record.request_id, head.signer.id, head.signer.sign(signedBytes), text,
    )
    this.#advance(head, signedBytes)
  }

  #advance(head: Head, signedBytes: Buffer): void {
    head.seq += 1
    head.hash = nodeCrypto.sha256(signedBytes)
    this.#usage.noteAppended(head.seq)
  }

  #currentHead(): Head {
    this.#head ??= { ...this.#readLastRecord(), signer: this.#signers.current() }
    return this.#head
  }

  #readLastRecord(): Pick<Head, 'seq' | 'hash'> {
    const [row] = this.#db.sql(`${SELECT_RECORDS} ORDER BY seq DESC LIMIT 1`).all().map(parseRow)
    if (!row) return { seq: 0, hash: FIRST_PREV }
    const signedBytes = Buffer.from(signedText(row))
    // Linking to an edited row would put our signature behind the edit.
    if (!nodeCrypto.verify(signedBytes, row.signature, row.signer)) {
      const remedy = 'keep the file and run "sablegw restore" with a backup'
      throw new Problem('unavailable', `Record ${row.seq} in ${this.#db.file} does not match its signature; ${remedy}.`)
    }
    return { seq: row.seq, hash: nodeCrypto.sha256(signedBytes) }
  }
}

function nextLink({ seq, hash, signer }: Head, now: number): ChainLink {
  return { node_id: NODE_ID, created_at: isoTime(now), seq: seq + 1, prev: hash, signer: signer.publicKey }
}
