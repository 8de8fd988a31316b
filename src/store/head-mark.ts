import { closeSync, constants, openSync, readFileSync, readSync, rmSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { nodeCrypto } from '../receipts/node-crypto.ts'
import type { Home } from './home.ts'

/** Which store a mark is of. */
export interface Origin {
  first_signer: string
  /** A restore sets the ledger back on purpose, so a mark says nothing of a store that was restored after it. */
  restored_at: number
}

export interface Mark extends Origin {
  node_id: string
  seq: number
  /** SQLite's log as it was at `seq`. It gets a new salt each time that all of it has reached the main file. */
  log_salt: string
  /** The last `seq` that is known to be in the main file. */
  in_file: number
}

/** Always as long, so that it is overwritten in place, even on a full disk. */
const MARK_BYTES = 512
const WRITE_EVERY_MS = 20
const CHECKSUM_DIGITS = 8
/** https://sqlite.org/fileformat2.html#wal_file_format */
const SALT = { position: 16, length: 8 }

/** One for each store and node that the home has been used with. */
export function headMarkFile({ folder, databaseUrl, nodeId }: Home): string {
  if (!databaseUrl && nodeId === 'gateway') return join(folder, 'ledger-head')
  const url = databaseUrl && URL.canParse(databaseUrl) ? new URL(databaseUrl) : undefined
  // The options may choose a schema.
  const store = url ? `${url.host}${url.pathname} ${url.searchParams.get('options')}` : ''
  return join(folder, `ledger-head-${nodeCrypto.sha256(`${store} ${nodeId}`).slice(0, 12)}`)
}

const checksumOf = (json: string): string => nodeCrypto.sha256(json).slice(0, CHECKSUM_DIGITS)

/** A mark that was read while it was being written counts as none. */
function parse(text: string): Mark | undefined {
  const json = text.slice(CHECKSUM_DIGITS + 1).trimEnd()
  return text.startsWith(checksumOf(json)) ? JSON.parse(json) : undefined
}

export function readHeadMark(home: Home): Mark | undefined {
  try {
    return parse(readFileSync(headMarkFile(home), 'utf8'))
  } catch {
    return undefined
  }
}

export const clearHeadMark = (home: Home): void => rmSync(headMarkFile(home), { force: true })

/**
 * A small file beside the store that says how far this node's chain has reached, so that an older copy of the store
 * cannot pass for it. It is written after commits and never synced: it may fall behind, but is never ahead.
 */
export class HeadMark {
  /** How far the chain is known to have reached. */
  seq = 0
  readonly #home: Home
  readonly #buffer = Buffer.alloc(MARK_BYTES)
  #origin: Origin | undefined
  #writtenSeq = 0
  #timer: NodeJS.Timeout | undefined
  #file: number | undefined
  #log: number | undefined

  constructor(home: Home) {
    this.#home = home
  }

  /** Nothing is written before this, as for a store that is not the home's own. */
  start(origin: Origin, seq: number): void {
    this.#origin = origin
    this.advance(seq)
  }

  /** Only for a `seq` that is durable. */
  advance(seq: number): void {
    this.seq = this.#writtenSeq = Math.max(this.seq, seq)
    if (!this.#origin) return
    try {
      this.#write(this.#origin)
    } catch {
      // The store works without its mark, and the next commit tries again.
    }
  }

  /** For calls, which come too thick for a write each. The first after a pause is written at once. */
  advanceSoon(seq: number): void {
    this.seq = Math.max(this.seq, seq)
    if (this.#timer || seq === this.#writtenSeq) return
    this.advance(seq)
    this.#timer = setTimeout(() => {
      this.#timer = undefined
      this.advanceSoon(this.seq)
    }, WRITE_EVERY_MS).unref()
  }

  close(): void {
    clearTimeout(this.#timer)
    if (this.seq !== this.#writtenSeq) this.advance(this.seq)
    for (const descriptor of [this.#file, this.#log]) if (descriptor !== undefined) closeSync(descriptor)
    this.#origin = this.#file = this.#log = undefined
  }

  #write({ first_signer, restored_at }: Origin): void {
    this.#file ??= openSync(headMarkFile(this.#home), constants.O_RDWR | constants.O_CREAT, 0o600)
    // Other processes move it too.
    const found = parse(this.#read(this.#file, { position: 0, length: MARK_BYTES }, 'utf8'))
    const last = found?.restored_at === restored_at ? found : undefined
    const log_salt = this.#logSalt()
    if (last && last.seq >= this.seq && last.log_salt === log_salt) return
    const in_file = (last?.log_salt === log_salt ? last.in_file : last?.seq) ?? 0
    const seq = Math.max(this.seq, last?.seq ?? 0)
    const mark: Mark = { first_signer, restored_at, node_id: this.#home.nodeId, seq, log_salt, in_file }
    const json = JSON.stringify(mark)
    writeSync(this.#file, `${checksumOf(json)} ${json}`.padEnd(MARK_BYTES), 0)
  }

  #logSalt(): string {
    if (this.#home.databaseUrl) return ''
    this.#log ??= openSync(`${this.#home.storeFile}-wal`, 'r')
    return this.#read(this.#log, SALT, 'hex')
  }

  #read(descriptor: number, { position, length }: typeof SALT, encoding: BufferEncoding): string {
    return this.#buffer.toString(encoding, 0, readSync(descriptor, this.#buffer, 0, length, position))
  }
}
