import { borrowCanonical } from '../../wire/canonical.ts'
import type { Hasher, ReceiptCrypto } from '../crypto.ts'
import { FIRST_PREV } from '../record.ts'
import { Fault } from './fault.ts'
import { countOf, hasSignatureForm, nameOf, type Signed, signedBytes } from './record.ts'

/**
 * Checks the records of an export against its header and each other.
 *
 * A record's signed bytes are hashed into the next record's `prev`, so one good signature vouches for the whole run of
 * neighbours that leads up to it, even if the store was edited before the export. When sparing, only the last record of
 * each run and of each signer has its signature checked; the header's digest covers the signatures in between.
 */
export class ExportChecker {
  readonly filtered: boolean
  readonly sparing: boolean
  readonly firstSeq: number
  readonly restoredAt: number[] = []
  private readonly crypto: ReceiptCrypto
  private readonly authenticate: (record: Signed) => void
  private readonly header: Signed
  private readonly nodeId: string | undefined
  private readonly promised: number
  private readonly lastSeq: number
  private readonly digest: Hasher
  private count = 0
  private seq = 0
  private hash = FIRST_PREV
  private firstPrev: string | undefined
  private startIsProven = false
  private unchecked: Signed | undefined
  /** The first hole. Whether its record was dropped or moved shows only in the rest of the file. */
  private gap: { seq: number; before: Signed } | undefined

  constructor(crypto: ReceiptCrypto, header: Signed, checkAllUpTo: number, authenticate: (record: Signed) => void) {
    authenticate(header)
    this.crypto = crypto
    this.authenticate = authenticate
    this.header = header
    this.nodeId = header.node.get('node_id')?.string()
    this.promised = countOf(header.node.get('count')) ?? 0
    this.firstSeq = countOf(header.node.get('first_seq')) ?? 1
    this.lastSeq = countOf(header.node.get('last_seq')) ?? 0
    this.filtered = header.node.get('filter')?.type !== 'null'
    this.sparing = this.promised > checkAllUpTo
    this.digest = crypto.hasher()
  }

  add(record: Signed): void {
    if (this.gap) {
      if (record.seq !== this.gap.seq) return
      const { line } = this.gap.before
      this.gap = undefined
      throw new Fault(`${nameOf(record)} is out of order: it belongs before line ${line}.`)
    }
    const expected = this.count === 0 ? this.firstSeq : this.seq + 1
    const prev = record.node.get('prev')?.string()
    const linked = record.seq === this.seq + 1 && prev === this.hash
    if (!linked || record.signer !== this.unchecked?.signer) this.checkSpared()
    this.unchecked = record
    const misfit = this.misfit(record, linked)
    if (misfit || !linked || !this.sparing || !hasSignatureForm(record)) this.checkSpared()
    if (misfit) throw new Fault(`${nameOf(record)} ${misfit}.`)
    if (record.seq !== expected && (!this.filtered || this.count === 0)) this.gap = { seq: expected, before: record }
    else this.accept(record, prev)
  }

  /** Checks the newest signature that was spared, which settles every record so far. */
  checkSpared(): void {
    const record = this.unchecked
    this.unchecked = undefined
    if (record) this.authenticate(record)
  }

  /** Throws if there was a hole whose record never turned up. */
  checkGap(): void {
    if (!this.gap) return
    const { seq, before } = this.gap
    const last = (before.seq as number) - 1
    const missing = last > seq && !this.filtered ? `Records ${seq} to ${last} are` : `Record ${seq} is`
    throw new Fault(`${missing} missing before line ${before.line}.`)
  }

  finish(): void {
    this.checkSpared()
    this.checkGap()
    const { count, promised, seq, lastSeq } = this
    if (seq < lastSeq) {
      const end = count === 0 ? 'its header' : `record ${seq}`
      throw new Fault(`The export is cut off: it ends after ${end}, but should run to record ${lastSeq}.`)
    }
    if (count !== promised) {
      const cause = count < promised ? 'Records are missing' : 'Records were added'
      throw new Fault(`${cause}: the export holds ${count}, but its header counts ${promised}.`)
    }
    if (this.digest.hex() !== this.header.node.get('digest')?.string()) {
      throw new Fault("A record was altered or replaced: the records do not match the digest in the export's header.")
    }
    if (!this.filtered && this.firstSeq > 1 && !this.startIsProven) {
      throw new Fault(`The records before record ${this.firstSeq} are missing, and no prune record accounts for them.`)
    }
  }

  private misfit({ node, seq }: Signed, linked: boolean): string | undefined {
    if (seq === undefined || node.get('node_id')?.string() !== this.nodeId) return 'is not of this chain'
    if (seq < this.firstSeq || seq > this.lastSeq) return "was added: it is outside the range in the export's header"
    if (seq <= this.seq) return this.filtered && seq < this.seq ? 'is repeated or out of order' : 'is repeated'
    if (seq === this.seq + 1 && !linked) return 'does not follow from the record before it: the chain was forked'
    return undefined
  }

  private accept(record: Signed, prev: string | undefined): void {
    const { node, kind } = record
    if (this.count++ === 0) this.firstPrev = prev
    this.seq = record.seq as number
    this.hash = this.crypto.sha256(signedBytes(record))
    this.digest.update(borrowCanonical(node))
    this.digest.update('\n')
    if (kind === 'restore') this.restoredAt.push(this.seq)
    if (kind === 'prune' && countOf(node.get('through_seq')) === this.firstSeq - 1) {
      this.startIsProven ||= node.get('through_hash')?.string() === this.firstPrev
    }
  }
}
