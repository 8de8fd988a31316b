import { borrowCanonical } from '../../wire/canonical.ts'
import type { Hasher, Hashing } from '../crypto.ts'
import { blockDigest } from '../fingerprint.ts'
import { BLOCK_RECORDS, FIRST_PREV } from '../record.ts'
import { Fault, missingRecords } from './fault.ts'
import { RangeChecker } from './range.ts'
import { countOf, hasSignatureForm, isPruneBefore, nameOf, type Signed, signedBytes } from './record.ts'
import type { Signatures } from './signatures.ts'

/**
 * Checks one chain's records in an export against their header and each other.
 *
 * A record's signed bytes are hashed into the next record's `prev`, so one good signature vouches for the whole run of
 * neighbours that leads up to it, even if the store was edited before the export. When sparing, only the last record of
 * each run, signer and block has its signature checked; the header's digests cover the signatures in between.
 */
export class ExportChecker {
  readonly header: Signed
  readonly nodeId: string | undefined
  readonly filtered: boolean
  readonly range: RangeChecker | undefined
  readonly restoredAt: number[] = []
  count = 0
  signaturesChecked = 0
  /** Set when a spared signature was changed, and the header has no `blocks` to say where. */
  needsEverySignature = false
  private readonly crypto: Hashing
  private readonly signatures: Signatures
  private readonly sparing: boolean
  private readonly promised: number
  private readonly firstSeq: number
  private readonly lastSeq: number
  private readonly digest: Hasher
  private blockDigests: (string | undefined)[]
  private block: Signed[] = []
  private spared: Signed[] = []
  private seq = 0
  private hash = FIRST_PREV
  private first: Signed | undefined
  private startIsProven = false
  /** The first hole. Whether its record was dropped or moved shows only in the rest of the file. */
  private gap: { seq: number; before: Signed } | undefined

  constructor(crypto: Hashing, header: Signed, checkAllUpTo: number, signatures: Signatures) {
    const { node } = header
    this.crypto = crypto
    this.signatures = signatures
    this.header = header
    this.nodeId = node.get('node_id')?.string()
    this.promised = countOf(node.get('count')) ?? 0
    this.firstSeq = countOf(node.get('first_seq')) ?? 1
    this.lastSeq = countOf(node.get('last_seq')) ?? 0
    this.filtered = node.get('filter')?.type !== 'null'
    this.sparing = this.promised > checkAllUpTo
    this.digest = crypto.hasher()
    this.blockDigests = (node.get('blocks')?.items() ?? []).map((digest) => digest.string())
    this.range = node.get('range') && new RangeChecker(crypto, header, signatures)
  }

  /** The last record that a prune removed from what the export would otherwise hold whole. */
  get prunedThrough(): number | null {
    if (this.filtered) return this.range?.prunedThrough ?? null
    return this.firstSeq > 1 ? this.firstSeq - 1 : null
  }

  add(record: Signed): void {
    if (this.gap) {
      if (record.seq !== this.gap.seq) return
      const { line } = this.gap.before
      this.gap = undefined
      throw new Fault(`${nameOf(record)} is out of order: it belongs before line ${line}.`)
    }
    const expected = this.count === 0 ? this.firstSeq : this.seq + 1
    const linked = record.seq === this.seq + 1 && record.node.get('prev')?.string() === this.hash
    if (!linked || record.signer !== this.spared[0]?.signer) this.checkSpared()
    this.spared.push(record)
    const misfit = this.misfit(record, linked)
    if (misfit || !linked || !this.sparing || !hasSignatureForm(record)) this.checkSpared()
    if (misfit) throw new Fault(`${nameOf(record)} ${misfit}.`)
    if (record.seq !== expected && (!this.filtered || this.count === 0)) this.gap = { seq: expected, before: record }
    else this.accept(record)
  }

  /** Has the newest signature that was spared checked, which settles every record so far. */
  checkSpared(): void {
    if (this.spared.length === 0) return
    this.signatures.add(this.spared)
    this.signaturesChecked++
    this.spared = []
  }

  /** Throws if there was a hole whose record never turned up. */
  checkGap(): void {
    if (!this.gap) return
    const { seq, before } = this.gap
    const last = this.filtered ? seq : (before.seq as number) - 1
    throw new Fault(`${missingRecords(seq, last)} before line ${before.line}.`)
  }

  finish(): void {
    const { count, promised, seq, lastSeq, header } = this
    if (count === promised) this.endBlock()
    this.checkSpared()
    this.checkGap()
    if (seq < lastSeq) {
      const end = count === 0 ? 'its header' : `record ${seq}`
      const where = header.node.get('chains') ? `The chain from line ${header.line}` : 'The export'
      throw new Fault(`${where} is cut off: it ends after ${end}, but should run to record ${lastSeq}.`)
    }
    if (count !== promised) {
      const cause = count < promised ? 'Records are missing' : 'Records were added'
      throw new Fault(`${cause}: the export holds ${count}, but its header counts ${promised}.`)
    }
    if (this.digest.hex() !== header.node.get('digest')?.string()) {
      this.needsEverySignature = this.sparing && !header.node.get('blocks')
      throw new Fault("A record was altered or replaced: the records do not match the digest in the export's header.")
    }
    if (!this.filtered && this.firstSeq > 1 && !this.startIsProven) {
      throw new Fault(`The records before record ${this.firstSeq} are missing, and no prune record accounts for them.`)
    }
    this.range?.finish()
  }

  private misfit({ node, seq }: Signed, linked: boolean): string | undefined {
    if (seq === undefined || node.get('node_id')?.string() !== this.nodeId) return 'is not of this chain'
    if (seq < this.firstSeq || seq > this.lastSeq) return "was added: it is outside the range in the export's header"
    if (seq <= this.seq) return this.filtered && seq < this.seq ? 'is repeated or out of order' : 'is repeated'
    if (seq === this.seq + 1 && !linked) return 'does not follow from the record before it: the chain was forked'
    return undefined
  }

  private accept(record: Signed): void {
    this.count++
    this.first ??= record
    this.seq = record.seq as number
    this.hash = this.crypto.sha256(signedBytes(record))
    this.digest.update(borrowCanonical(record.node))
    this.digest.update('\n')
    if (record.kind === 'restore') this.restoredAt.push(this.seq)
    this.startIsProven ||= isPruneBefore(record, this.first)
    this.range?.add(record, this.hash)
    if (this.sparing && this.block.push(record) === BLOCK_RECORDS) this.endBlock()
  }

  private endBlock(): void {
    const block = this.block.splice(0)
    const expected = this.blockDigests[Math.ceil(this.count / BLOCK_RECORDS) - 1]
    const signatures = block.map(({ signature }) => signature.string() as string)
    if (block.length > 0 && expected !== undefined && expected !== blockDigest(this.crypto, signatures)) {
      for (const record of block) this.signatures.add([record])
      // If a record was dropped instead, every later block differs too.
      this.blockDigests = []
    }
    this.checkSpared()
  }
}
