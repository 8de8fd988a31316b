import { Database } from './db/database.ts'
import type { Engine } from './db/engine.ts'
import { Documents } from './documents.ts'
import { HeadMark } from './head-mark.ts'
import type { Home } from './home.ts'
import { newId } from './ids.ts'
import { ChainHeads } from './ledger/chain-heads.ts'
import { LedgerWriter } from './ledger/ledger-writer.ts'
import { LEASES, Locks } from './peers/locks.ts'
import { Peers } from './peers/peers.ts'
import { ANNOUNCEMENTS, Presence } from './peers/presence.ts'
import type { Serving } from './serving.ts'
import { Keyring } from './vault/keyring.ts'
import { SigningKey } from './vault/signing-key.ts'

/** The parts that a process has one of, however many changes are looking at its store. */
export class Shared {
  readonly home: Home
  readonly engine: Engine
  readonly db: Database
  readonly keyring: Keyring
  readonly signingKey: SigningKey
  readonly mark: HeadMark
  readonly writer: LedgerWriter
  readonly presence: Presence
  readonly peers: Peers
  readonly locks: Locks
  serving: Serving | undefined
  #closed: Promise<void> | undefined

  constructor(home: Home, engine: Engine) {
    const { nodeId } = home
    this.home = home
    this.engine = engine
    this.db = new Database(engine)
    this.keyring = new Keyring(home.masterKeyFile)
    this.signingKey = new SigningKey(this.keyring, home.folder)
    this.mark = new HeadMark(home)
    const announcements = new Documents(this.db, this.keyring, ANNOUNCEMENTS)
    this.presence = new Presence(newId('proc'), engine.liveness, announcements)
    this.peers = new Peers(this.presence, announcements, engine.link, nodeId)
    this.locks = new Locks(new Documents(this.db, this.keyring, LEASES), this.presence)
    const heads = new ChainHeads(this.signingKey, engine.name)
    this.writer = new LedgerWriter({ engine, heads, mark: this.mark, nodeId, processId: this.presence.id })
  }

  get isClosed(): boolean {
    return this.#closed !== undefined
  }

  close(): Promise<void> {
    this.#closed ??= this.#close()
    return this.#closed
  }

  /** With nothing to wait for, the files are closed before this returns. */
  async #close(): Promise<void> {
    const writes = this.writer.close()
    if (writes) await writes
    const threads = this.serving?.close()
    if (threads) await threads
    this.mark.close()
    await this.engine.close()
  }
}
