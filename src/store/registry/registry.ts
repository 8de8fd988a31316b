import { notFound, Problem } from '../../problem.ts'
import type { Database } from '../db/database.ts'
import type { Vault } from '../vault/vault.ts'
import type { Entity, Key, Server, Target } from './entities.ts'

const parse = <T>(rows: unknown[]): T[] => (rows as { doc: string }[]).map(({ doc }) => JSON.parse(doc))

/** The servers, keys, policies or mandates. Changes belong in a transaction. */
export class Registry<T extends Entity> {
  protected readonly db: Database
  readonly #table: string
  readonly #noun: string
  readonly #isNamedByOperator: (entity: T) => boolean

  constructor(db: Database, table: string, noun: string, isNamedByOperator: (entity: T) => boolean = () => true) {
    this.db = db
    this.#table = table
    this.#noun = noun
    this.#isNamedByOperator = isNamedByOperator
  }

  /** Ended ones too. */
  byId(id: string): T | undefined {
    return this.where('id = ?', id)[0]
  }

  async byIds(ids: string[]): Promise<Map<string, T>> {
    const found = this.where('id IN (SELECT value FROM json_each(?))', JSON.stringify(ids))
    return new Map(found.map((entity) => [entity.id, entity]))
  }

  /** The live one with this id, or to which the operator gave this name. */
  findLive(ref: string): T | undefined {
    const byId = this.byId(ref)
    if (byId) return byId.ended_at === null ? byId : undefined
    return this.where('name = ? AND ended_at IS NULL', ref).find(this.#isNamedByOperator)
  }

  /** What a person means by an id or name: a live one if there is one, else the last to have had that name. */
  resolve(ref: string): T {
    const found = this.byId(ref) ?? this.findLive(ref)
    if (found) return found
    const named = this.where('name = ?', ref)
    const live = named.filter(({ ended_at }) => ended_at === null)
    // An agent may have given its child the name of a key that the operator has since revoked.
    const isAmbiguous = live.length > 1 || (live.length === 1 && named.some(this.#isNamedByOperator))
    if (isAmbiguous) throw new Problem('conflict', `More than one ${this.#noun} is named "${ref}"; use its id.`)
    return live[0] ?? named.at(-1) ?? this.#missing(ref)
  }

  resolveLive(ref: string): T {
    const found = this.resolve(ref)
    return found.ended_at === null ? found : this.#missing(ref)
  }

  /** Oldest first. */
  live(): T[] {
    return this.where('ended_at IS NULL')
  }

  all(): T[] {
    return this.where('1')
  }

  /** Adds or replaces it. */
  save(entity: T): void {
    const isNamed = entity.ended_at === null && this.#isNamedByOperator(entity)
    if (isNamed && (this.findLive(entity.name)?.id ?? entity.id) !== entity.id) {
      throw new Problem('conflict', `There is already a ${this.#noun} named "${entity.name}".`)
    }
    this.db
      .sql(`INSERT INTO ${this.#table} (id, doc) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET doc = excluded.doc`)
      .run(entity.id, JSON.stringify(entity))
  }

  /** Removes or revokes it. */
  end(entity: T): T {
    const ended = { ...entity, ended_at: entity.ended_at ?? new Date().toISOString() }
    this.save(ended)
    return ended
  }

  protected where(condition: string, ...params: string[]): T[] {
    return parse(this.db.sql(`SELECT doc FROM ${this.#table} WHERE ${condition} ORDER BY rowid`).all(...params))
  }

  #missing(ref: string): never {
    throw notFound(this.#noun, ref)
  }
}

/** Walks down from the given keys to all that are neither revoked nor expired. Its last parameter is the time. */
const withLiveKeysFrom = (roots: string): string => `
  WITH RECURSIVE live (id) AS (
    ${roots} UNION ALL
    SELECT keys.id FROM live JOIN keys INDEXED BY live_keys_by_parent
    WHERE doc ->> 'parent_id' = +live.id AND coalesce(doc ->> 'expires_at', 'never') > ? AND ended_at IS NULL
  )`

export class Keys extends Registry<Key> {
  constructor(db: Database) {
    super(db, 'keys', 'key', (key) => key.parent_id === null && key.run === null)
  }

  byHash(hash: string): Key | undefined {
    return this.where('hash = ?', hash)[0]
  }

  /** A person's keys that are not revoked. */
  async ownedBy(personId: string): Promise<Key[]> {
    return this.where("doc ->> 'owner_id' = ? AND ended_at IS NULL", personId)
  }

  /** How many delegated keys still work, given that the root does. Dead ones cost nothing, however many there are. */
  countLiveUnder(rootId: string, now: number): number {
    const count = `${withLiveKeysFrom('VALUES (?)')} SELECT count(*) - 1 FROM live`
    return this.db.value<number>(count, rootId, new Date(now).toISOString()) as number
  }

  /** The operator's keys, and those of agents and runs that may still work. */
  current(now: number): Key[] {
    const roots = "SELECT id FROM keys WHERE doc ->> 'parent_id' IS NULL AND ended_at IS NULL"
    const operators = "SELECT id FROM keys WHERE doc ->> 'parent_id' IS NULL AND doc ->> 'run' IS NULL"
    return this.where(
      `id IN (${withLiveKeysFrom(roots)} SELECT id FROM live UNION ${operators})`,
      new Date(now).toISOString(),
    )
  }

  /** Whether at least `count` keys were delegated under a root after a time. */
  hasDelegatedSince(rootId: string, count: number, since: number): boolean {
    const nthNewest = '(SELECT rowid FROM keys WHERE root_id = ? ORDER BY rowid DESC LIMIT 1 OFFSET CAST(? AS INTEGER))'
    const [key] = this.where(`rowid = ${nthNewest}`, rootId, String(count - 1))
    return key !== undefined && key.parent_id !== null && Date.parse(key.created_at) > since
  }

  /** The root key and all delegated from it that are not revoked, parents before their children. */
  family(rootId: string): Key[] {
    return this.where('root_id = ? AND ended_at IS NULL', rootId)
  }
}

export interface ServerHealth {
  /** Null while the server answers. */
  problem: string | null
  since: string
}

export class Servers extends Registry<Server> {
  readonly #vault: Vault

  constructor(db: Database, vault: Vault) {
    super(db, 'servers', 'server', (server) => server.run_id === null)
    this.#vault = vault
  }

  /** The operator's servers, without those of runs. */
  registered(): Server[] {
    return this.live().filter((server) => server.run_id === null)
  }

  /** Undefined after a restore that lost the master key. */
  target(serverId: string): Target | undefined {
    return this.#vault.get<Target>(`${serverId}:target`)
  }

  setTarget(serverId: string, target: Target): void {
    this.#vault.set(`${serverId}:target`, target)
  }

  /** Also destroys every sealed value whose owner starts with the server's id. */
  override end(server: Server): Server {
    for (const owner of this.#vault.owners(`${server.id}:`)) this.#vault.delete(owner)
    this.db.sql('DELETE FROM server_health WHERE server_id = ?').run(server.id)
    this.db.sql('DELETE FROM tool_pins WHERE server_id = ?').run(server.id)
    return super.end(server)
  }

  health(serverId: string): ServerHealth | undefined {
    const row = this.db.sql('SELECT problem, since FROM server_health WHERE server_id = ?').get(serverId)
    return row ? { ...(row as ServerHealth) } : undefined
  }

  async setHealth(serverId: string, problem: string | null): Promise<void> {
    if (this.health(serverId)?.problem === problem) return
    const upsert = this.db.sql('INSERT OR REPLACE INTO server_health VALUES (?, ?, ?)')
    await this.db.joinOrWrite(() => upsert.run(serverId, problem, new Date().toISOString()))
  }
}
