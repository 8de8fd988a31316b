import type { LedgerEvent } from '../receipts/record.ts'
import { type Database, explainStoreError } from './db/database.ts'
import { Presence } from './db/presence.ts'
import { type Collection, Documents } from './documents.ts'
import type { Home } from './home.ts'
import { Chain } from './ledger/chain.ts'
import { Ledger } from './ledger/ledger.ts'
import { Meters } from './ledger/meters.ts'
import { Records } from './ledger/records.ts'
import { Usage } from './ledger/usage.ts'
import { LEASES, Locks } from './locks.ts'
import { AdminTokens } from './registry/admin-tokens.ts'
import type { Mandate, Person, Policy } from './registry/entities.ts'
import { Keys, Registry, Servers } from './registry/registry.ts'
import { Sessions } from './registry/sessions.ts'
import { Settings } from './registry/settings.ts'
import { ToolPins } from './registry/tool-pins.ts'
import { Signers } from './vault/signers.ts'
import { Vault } from './vault/vault.ts'

/** What the work of a change is given. Only this `store` sees what the change has written so far. */
export interface Changing {
  store: Store
  record(event: LedgerEvent): Promise<void>
}

/** Everything that one home keeps. `openStore` makes one. */
export class Store {
  readonly home: Home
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
  readonly presence: Presence
  readonly meters: Meters
  readonly usage: Usage
  readonly chain: Chain
  readonly records: Records
  readonly ledger: Ledger
  readonly locks: Locks
  #revision: number | undefined

  constructor(home: Home, db: Database) {
    this.home = home
    this.db = db
    this.vault = new Vault(db, home.masterKeyFile)
    this.signers = new Signers(db, this.vault)
    this.settings = new Settings(db)
    this.adminTokens = new AdminTokens(db)
    this.servers = new Servers(db, this.vault)
    this.keys = new Keys(db)
    this.policies = new Registry<Policy>(db, 'policies', 'policy', (policy) => policy.key_id === null)
    this.mandates = new Registry<Mandate>(db, 'mandates', 'mandate')
    this.people = new Registry<Person>(db, 'people', 'person')
    this.sessions = new Sessions(db)
    this.toolPins = new ToolPins(db)
    this.presence = new Presence(home.locksFolder)
    this.meters = new Meters(db)
    this.usage = new Usage(db)
    this.chain = new Chain(db, this.signers, this.usage)
    this.records = new Records(db, this.usage)
    this.ledger = new Ledger(db, this.chain, this.meters, this.presence)
    this.locks = new Locks(this.documents(LEASES), this.presence)
    db.register({ forget: () => this.#forgetRevision(), flush: () => this.#forgetRevision() })
  }

  /**
   * A number that moves whenever servers, keys, rules or settings change. It is read once in a turn of the event loop:
   * the requests of a turn had all arrived before that read.
   */
  revision(): number {
    if (this.#revision === undefined) {
      this.#revision = this.db.value<number>('SELECT n FROM revision') as number
      setImmediate(() => this.#forgetRevision())
    }
    return this.#revision
  }

  /** Makes a change and the signed records of it in one durable transaction. */
  change<T>(work: (changing: Changing) => T | Promise<T>): Promise<T> {
    return this.db.write(() => work({ store: this, record: async (event) => this.chain.append(event) }))
  }

  /** The revision as of this moment, whichever process or node moved it. */
  async freshRevision(): Promise<number> {
    return this.revision()
  }

  documents<T>(collection: Collection<T>): Documents<T> {
    return new Documents(this.db, this.vault, collection)
  }

  /** Wipes old copies of deleted values from the disk. Returns a sentence for the operator if some remain. */
  async scrub(): Promise<string | undefined> {
    if (await this.db.scrub()) return undefined
    return `Another program is reading the store, so sealed copies of old credentials stay in ${this.db.file}-wal for now.`
  }

  /** Says in one sentence why the store failed. Any other error comes back as it is. */
  explain(error: unknown): unknown {
    return explainStoreError(error, this.db.file)
  }

  /** Why calls cannot be recorded now, if they cannot. */
  async whyNotRecording(): Promise<string | undefined> {
    return this.db.write(() => undefined).catch((error: Error) => error.message)
  }

  close(): void {
    this.ledger.stopRetrying()
    this.db.close()
    this.presence.leave()
  }

  #forgetRevision(): void {
    this.#revision = undefined
  }
}
