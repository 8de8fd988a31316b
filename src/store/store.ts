import type { LedgerEvent } from '../receipts/record.ts'
import { AdminTokens } from './admin-tokens.ts'
import { Chain } from './chain.ts'
import type { Database } from './database.ts'
import type { Mandate, Policy } from './entities.ts'
import type { Home } from './home.ts'
import { Ledger } from './ledger.ts'
import { Meters } from './meters.ts'
import { Presence } from './presence.ts'
import { Records } from './records.ts'
import { Keys, Registry, Servers } from './registry.ts'
import { Sessions } from './sessions.ts'
import { Settings } from './settings.ts'
import { Signers } from './signers.ts'
import { ToolPins } from './tool-pins.ts'
import { Usage } from './usage.ts'
import { Vault } from './vault.ts'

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
  readonly sessions: Sessions
  readonly toolPins: ToolPins
  readonly presence: Presence
  readonly meters: Meters
  readonly usage: Usage
  readonly chain: Chain
  readonly records: Records
  readonly ledger: Ledger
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
    this.sessions = new Sessions(db)
    this.toolPins = new ToolPins(db)
    this.presence = new Presence(home.locksFolder)
    this.meters = new Meters(db)
    this.usage = new Usage(db)
    this.chain = new Chain(db, this.signers, this.usage)
    this.records = new Records(db, this.usage)
    this.ledger = new Ledger(db, this.chain, this.meters, this.presence)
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
  change<T>(work: (record: (event: LedgerEvent) => void) => T): Promise<T> {
    return this.db.write(() => work((event) => this.chain.append(event)))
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
