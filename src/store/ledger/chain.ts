import {
  type CallEnding,
  type CallFacts,
  callReceiptText,
  receiptExtras,
  withSignature,
} from '../../receipts/call-receipt.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { ChainLink, LedgerEvent } from '../../receipts/record.ts'
import { canonicalText } from '../../wire/canonical.ts'
import type { Transaction } from '../db/engine.ts'
import { type RecordColumns, recordId, type Schema } from '../db/schema.ts'
import { newRequestId } from '../ids.ts'
import type { Signer } from '../vault/signing-key.ts'
import { isoTime } from './record-rows.ts'

/** The last record of a chain. */
export interface Head {
  seq: number
  hash: string
  signature: string | undefined
}

/** How far a chain reached in a transaction. */
export interface Reached {
  chainId: number
  seq: number
  summedThrough: number
}

/** One node's chain, locked by a transaction. It signs records and appends them. */
export class Chain {
  readonly #row: Schema['chains']
  readonly #head: Head
  readonly #signer: Signer
  readonly #appended: RecordColumns[] = []

  constructor(row: Schema['chains'], head: Head, signer: Signer) {
    this.#row = row
    this.#head = head
    this.#signer = signer
  }

  /**
   * Returns the receipt with its signature. It is kept as columns, which would alter a lone surrogate. The gateway lets
   * none into a name.
   */
  appendCall(call: CallFacts, ruleSetId: number, ending: CallEnding, now: number): string {
    const link = this.#nextLink(now)
    const halves = callReceiptText(nodeCrypto, call, ending, link)
    const signed = halves[0] + halves[1]
    const row = this.#sign(signed, 'mcp_call', ending.status, call, now)
    const extras = receiptExtras(call, ending)
    row.cost_micro_usd = ending.cost_micro_usd
    row.latency_ms = ending.latency_ms
    row.detail = call.approval
    row.rule_set_id = ruleSetId
    row.args_fp = call.args_fp
    row.args_len = call.args_len
    row.result_fp = ending.result_fp
    row.result_len = ending.result_len
    row.prev = link.prev
    row.extras = extras && JSON.stringify(extras)
    // Cut from the joined text, which is flat by now, so that sending it does not walk all its pieces again.
    return withSignature([signed.slice(0, halves[0].length), signed.slice(halves[0].length)], row.signature)
  }

  append(event: LedgerEvent, now: number): void {
    const record = { ...event, ...this.#nextLink(now), v: 1, request_id: event.request_id ?? newRequestId('rec') }
    const text = canonicalText(record)
    const status = event.kind === 'mcp_read' ? event.status : event.kind === 'mcp_refusal' ? event.code : null
    const row = this.#sign(text, event.kind, status, record, now)
    row.detail = text
    if (event.kind === 'mcp_refusal') row.refusals = event.count ?? 1
  }

  save(tx: Transaction): Reached {
    tx.insertRows('records', this.#appended.splice(0))
    return { chainId: this.#row.id, seq: this.#head.seq, summedThrough: this.#row.summed_through }
  }

  #nextLink(now: number): ChainLink {
    const { seq, hash } = this.#head
    return {
      node_id: this.#row.node_id,
      created_at: isoTime(now),
      seq: seq + 1,
      prev: hash,
      signer: this.#signer.publicKey,
    }
  }

  /** Moves the head on, and returns the new row with the columns that every record has. */
  #sign(text: string, kind: string, status: string | null, about: Subjects, at: number): RecordColumns {
    const [head, bytes] = [this.#head, Buffer.from(text)]
    const signature = this.#signer.sign(bytes)
    head.signature = signature
    head.hash = nodeCrypto.sha256(bytes)
    const { request_id, key_id = null, server_id = null, tool = null, run_id = null, person_id = null } = about
    // biome-ignore format: one line for each group of columns
    const row = {
      id: recordId(this.#row.id, ++head.seq), kind, status, at, request_id, signer_id: this.#signer.id, signature,
      key_id, server_id, tool, run_id, person_id,
      cost_micro_usd: null, latency_ms: null, detail: null, rule_set_id: null, args_fp: null, args_len: null,
      result_fp: null, result_len: null, prev: null, refusals: null, extras: null,
    }
    this.#appended.push(row)
    return row
  }
}

type Subjects = Pick<RecordColumns, 'request_id'> &
  Partial<Pick<RecordColumns, 'key_id' | 'server_id' | 'tool' | 'run_id' | 'person_id'>>
