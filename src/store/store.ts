import { DAY_MS, HOUR_MS } from '../policy/periods.ts'
import type { LedgerEvent } from '../receipts/record.ts'
import type { Database } from './db/database.ts'
import { type Collection, Documents } from './documents.ts'
import type { Home } from './home.ts'
import { Chains } from './ledger/chains.ts'
import { Ledger } from './ledger/ledger.ts'
import { Meters } from './ledger/meters.ts'
import { Records } from './ledger/records.ts'
import { Usage } from './ledger/usage.ts'
import type { Locks } from './peers/locks.ts'
import type { Peers } from './peers/peers.ts'
import type { Presence } from './peers/presence.ts'
import { AdminTokens } from './registry/admin-tokens.ts'
import type { Mandate, Person, Policy } from './registry/entities.ts'
import { Keys } from './registry/keys.ts'
import { Registry } from './registry/registry.ts'
import { Servers } from './registry/servers.ts'
import { Sessions } from './registry/sessions.ts'
import { Settings } from './registry/settings.ts'
import { ToolPins } from './registry/tool-pins.ts'
import { Serving } from './serving.ts'
import type { Shared } from './shared.ts'
import { Signers } from './vault/signers.ts'
import { Vault } from './vault/vault.ts'

/** What the work of a change is given. Only this `store` sees what the change has written so far. */
export interface Changing {
  store: Store
  /** Appends to this node's chain, unless another is named. */
  record(event: LedgerEvent, nodeId?: string): Promise<void>
}

const UPKEEP: Collection<number> = { name: 'upkeep' }
const RECOVER_MS = 1000
const ANNOUNCE_MS = 5000

/** Everything that a gateway keeps, on either engine. `openStore` makes one. */
export class Store {
  readonly home: Home
  readonly nodeId: string
  /** For the store's own modules. */
  readonly db: Database
  readonly vault: Vault
  readonly signers: Signers
  readonly settings: Settings
  readonly adminTokens: AdminTokens
  readonly servers: Servers
  readonly keys: Keys
  readonly policies: Registry<Policy>
  readonly mandates: Registry<Mandate>
  readonly people: Registry<Person>
  readonly sessions: Sessions
  readonly toolPins: ToolPins
  readonly meters: Meters
  readonly chains: Chains
  readonly usage: Usage
  readonly records: Records
  readonly ledger: Ledger
  readonly presence: Presence
  readonly peers: Peers
  readonly locks: Locks
  readonly #shared: Shared
  #changing: Changing | undefined

  constructor(shared: Shared, db: Database = shared.db) {
    const { home, keyring, writer } = shared
    this.#shared = shared
    this.home = home
    this.nodeId = home.nodeId
    this.db = db
    this.vault = new Vault(db, keyring)
    this.signers = new Signers(db, keyring, shared.signingKey)
    this.settings = new Settings(db)
    this.adminTokens = new AdminTokens(db)
    this.servers = new Servers(db, keyring, writer.group)
    this.keys = new Keys(db)
    this.policies = new Registry<Policy>(db, {
      table: 'policies',
      noun: 'policy',
      isNamedByOperator: ({ key_id }) => key_id === null,
    })
    this.mandates = new Registry<Mandate>(db, { table: 'mandates', noun: 'mandate' })
    this.people = new Registry<Person>(db, { table: 'people', noun: 'person' })
    this.sessions = new Sessions(db, writer.group)
    this.toolPins = new ToolPins(db)
    this.meters = new Meters(db, home.nodeId)
    this.chains = new Chains(db)
    this.usage = new Usage(db)
    this.records = new Records(db, this.usage)
    this.ledger = new Ledger(db, this.meters, shared)
    this.presence = shared.presence
    this.peers = shared.peers
    this.locks = shared.locks
  }

  documents<T>(collection: Collection<T>): Documents<T> {
    return new Documents(this.db, this.#shared.keyring, collection)
  }

  /**
   * A number that moves whenever servers, keys, rules or settings change. It costs no round trip, and so may be an
   * instant behind another node. That is enough for a call, whose hold comes back "stale" if it was.
   */
  revision(): number {
    return this.#shared.engine.revision()
  }

  /** The revision as of this moment, whichever process or node moved it. */
  freshRevision(): Promise<number> {
    return this.#shared.engine.freshRevision()
  }

  /** Makes a change and the signed records of it in one durable transaction. A change inside a change joins it. */
  async change<T>(work: (changing: Changing) => T | Promise<T>): Promise<T> {
    if (this.#changing && this.db.isWriting) return work(this.#changing)
    return this.db.write(async (db, tx) => {
      const store = new Store(this.#shared, db)
      // Each record links to the one before it, so they are appended in turn.
      let recorded = Promise.resolve()
      const record: Changing['record'] = (event, nodeId) => {
        recorded = recorded.then(() => this.#shared.writer.append(db, tx, event, nodeId))
        return recorded
      }
      store.#changing = { store, record }
      try {
        return await work(store.#changing)
      } finally {
        await recorded
      }
    })
  }

  /** Inside a change, for what cannot be rolled back, such as removing files. The step must not throw. */
  afterCommit(step: () => unknown): void {
    this.db.afterCommit(step)
  }

  /** For a process that will serve calls: makes it known to the others, and starts its threads and timers. */
  async startServing(command: 'serve' | 'run', onFault: (error: unknown) => void = () => {}): Promise<void> {
    const shared = this.#shared
    if (shared.serving) return
    const serving = new Serving(onFault)
    shared.serving = serving
    await this.presence.enter()
    serving.allowThreads(command, this.home, shared.engine, shared.writer)
    // A store that is full or locked now may recover, so it does not stop the start.
    await this.peers.announce(command).catch(onFault)
    serving.repeat(() => this.peers.announce(), ANNOUNCE_MS)
    serving.repeat(() => this.ledger.recover(), RECOVER_MS)
    if (command === 'serve') serving.repeat(() => this.removeExpired(), HOUR_MS, RECOVER_MS)
  }

  /**
   * Deletes what ended over a day ago: delegated keys, documents and continuations. Its own idea of the time gains at
   * most two days on each run, so a clock that leaps ahead destroys nothing that has long to live.
   */
  async removeExpired(): Promise<void> {
    const firstUse = Date.parse((await this.signers.list())[0]?.created_at as string)
    const now = await this.documents(UPKEEP).update('time', (last = firstUse) =>
      Math.min(Date.now(), last + 2 * DAY_MS),
    )
    await this.keys.removeEnded(now - DAY_MS)
    await this.db.query
      .deleteFrom('documents')
      .where('expires_at', '<=', now - DAY_MS)
      .execute()
    await this.ledger.continuations.clear(now - DAY_MS)
  }

  /**
   * Wipes old copies of deleted values from the disk, and returns a sentence for the operator if some remain. Inside a
   * change it does so after the commit.
   */
  async scrub(): Promise<string | undefined> {
    if (this.db.isWriting) return void this.db.afterCommit(() => this.db.scrub().catch(() => {}))
    if (await this.db.scrub()) return undefined
    return `Another program is reading the store, so sealed copies of old credentials stay in ${this.db.name}-wal for now.`
  }

  /** Why calls cannot be recorded now, if they cannot. */
  async whyNotRecording(): Promise<string | undefined> {
    const failure = await this.freshRevision().then(
      () => this.#shared.writer.failure(),
      (error: unknown) => error,
    )
    return (failure as Error | undefined)?.message
  }

  /** From the moment that `close` is called. */
  get isClosed(): boolean {
    return this.#shared.isClosed
  }

  close(): Promise<void> {
    return this.#shared.close()
  }
}
