import type { JsonNode } from '../../wire/json.ts'
import type { Hashing } from '../crypto.ts'
import { FIRST_PREV } from '../record.ts'
import { Fault, missingRecords } from './fault.ts'
import { asSigned, countOf, isPruneBefore, nameOf, type Signed, signedBytes } from './record.ts'
import type { Signatures } from './signatures.ts'

const timeOf = (node: JsonNode | undefined): number => Date.parse(node?.string() ?? '')

/**
 * Checks that an export of a date range lacks nothing. Its header holds the neighbouring records that are dated
 * outside the range, and together with those its records must form one unbroken stretch of the chain.
 */
export class RangeChecker {
  readonly since: number
  /** A range may reach past the export itself. */
  readonly provenUntil: number
  /** Set if a prune removed records that may have been in the range. */
  prunedThrough: number | null = null
  private readonly until: number
  private readonly crypto: Hashing
  private readonly outside: Signed[]
  private readonly prune: Signed | undefined
  private last: { seq: number; hash: string } | undefined

  constructor(crypto: Hashing, { node, line }: Signed, signatures: Signatures) {
    const filter = node.get('filter')
    if (filter?.type !== 'object' || filter.keys().some((name) => name !== 'since' && name !== 'until')) {
      throw new Fault(`The export's header on line ${line} claims a date range, but its filter is not one.`)
    }
    const signed = (value: JsonNode): Signed => {
      const record = asSigned(value, line)
      if (!record || record.node.get('node_id')?.string() !== node.get('node_id')?.string()) {
        throw new Fault(`The export's header on line ${line} holds something other than a record of its chain.`)
      }
      signatures.add([record])
      return record
    }
    const prune = node.get('range')?.get('prune')
    this.crypto = crypto
    this.since = filter.get('since') ? timeOf(filter.get('since')) : Number.NEGATIVE_INFINITY
    this.until = filter.get('until') ? timeOf(filter.get('until')) : Number.POSITIVE_INFINITY
    const isOver = node
      .get('range')
      ?.get('outside')
      ?.items()
      .some((record) => timeOf(record.get('created_at')) >= this.until)
    this.provenUntil = isOver ? this.until : Math.min(this.until, timeOf(node.get('created_at')))
    this.outside = (node.get('range')?.get('outside')?.items() ?? []).map(signed)
    this.prune = prune && signed(prune)
  }

  /** `hash` is that of the record's signed bytes. */
  add(record: Signed, hash: string): void {
    this.linkOutside(record.seq as number)
    if (!this.covers(record)) throw new Fault(`${nameOf(record)} was added: it is dated outside the export's range.`)
    this.link(record, hash)
  }

  finish(): void {
    this.linkOutside(Number.POSITIVE_INFINITY)
  }

  private covers({ node }: Signed): boolean {
    const time = timeOf(node.get('created_at'))
    return time >= this.since && time < this.until
  }

  private linkOutside(before: number): void {
    while (this.outside[0] && (this.outside[0].seq ?? 0) < before) {
      const record = this.outside.shift() as Signed
      if (this.covers(record))
        throw new Fault(`Record ${record.seq} is missing: it is dated inside the export's range.`)
      this.link(record, this.crypto.sha256(signedBytes(record)))
    }
  }

  private link(record: Signed, hash: string): void {
    const seq = record.seq ?? 0
    if (!this.last) this.checkStart(record)
    else if (seq > this.last.seq + 1)
      throw new Fault(`${missingRecords(this.last.seq + 1, seq - 1)} before record ${seq}.`)
    else if (record.node.get('prev')?.string() !== this.last.hash) {
      throw new Fault(`${nameOf(record)} does not follow from the record before it: the chain was forked.`)
    }
    this.last = { seq, hash }
  }

  /** The stretch must start before the range, at the start of the chain, or where a prune ended. */
  private checkStart(first: Signed): void {
    if (timeOf(first.node.get('created_at')) < this.since || first.node.get('prev')?.string() === FIRST_PREV) return
    if (this.prune && isPruneBefore(this.prune, first)) {
      if (!(timeOf(this.prune.node.get('before')) <= this.since)) {
        this.prunedThrough = countOf(this.prune.node.get('through_seq')) as number
      }
      return
    }
    throw new Fault(`The records before record ${first.seq} are missing, and no prune record accounts for them.`)
  }
}
