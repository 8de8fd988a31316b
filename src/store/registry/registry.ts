import { type Expression, type Kysely, type SqlBool, sql } from 'kysely'
import { notFound, Problem } from '../../problem.ts'
import { among, type Database } from '../db/database.ts'
import type { Schema } from '../db/schema.ts'
import type { Entity } from './entities.ts'

/** What tells one kind of entity from another. */
export interface Kind<T> {
  table: 'servers' | 'policies' | 'mandates' | 'people' | 'keys'
  noun: string
  /** Such a name is unique among the live ones. By default, all are. */
  isNamedByOperator?(entity: T): boolean
  /** The further columns that it is found by. */
  columns?(entity: T): Record<string, string | null>
}

const SMALL_TABLE = 500

export const LIVE: Expression<SqlBool> = sql`ended_at IS NULL`

/** The servers, keys, policies, mandates or people. */
export class Registry<T extends Entity> {
  protected readonly db: Database
  readonly #kind: Kind<T>

  constructor(db: Database, kind: Kind<T>) {
    this.db = db
    this.#kind = kind
  }

  /** Ended ones too. */
  async byId(id: string): Promise<T | undefined> {
    return (await this.where(sql`id = ${id}`))[0]
  }

  async byIds(ids: string[]): Promise<Map<string, T>> {
    const found = await this.where(among(this.db, 'id', ids))
    return new Map(found.map((entity) => [entity.id, entity]))
  }

  /** The live one with this id, or to which the operator gave this name. */
  async findLive(ref: string): Promise<T | undefined> {
    const found = await this.#called(ref)
    const byId = found.find(({ id }) => id === ref)
    if (byId) return byId.ended_at === null ? byId : undefined
    return found.find((entity) => this.#holdsName(entity))
  }

  /** What a person means by an id or name: a live one if there is one, else the last to have had that name. */
  async resolve(ref: string): Promise<T> {
    const named = await this.#called(ref)
    const found = named.find(({ id }) => id === ref) ?? named.find((entity) => this.#holdsName(entity))
    if (found) return found
    const live = named.filter(({ ended_at }) => ended_at === null)
    // An agent may have given its child the name of a key that the operator has since revoked.
    const isAmbiguous = live.length > 1 || (live.length === 1 && named.some((each) => this.#isNamedByOperator(each)))
    if (isAmbiguous) throw new Problem('conflict', `More than one ${this.#kind.noun} is named "${ref}"; use its id.`)
    return live[0] ?? named.at(-1) ?? this.#missing(ref)
  }

  async resolveLive(ref: string): Promise<T> {
    const found = await this.resolve(ref)
    return found.ended_at === null ? found : this.#missing(ref)
  }

  /** Oldest first. */
  live(): Promise<T[]> {
    return this.where(LIVE)
  }

  async all(): Promise<T[]> {
    return this.where(sql`TRUE`, await this.forScan())
  }

  /** Adds or replaces it. */
  save(entity: T): Promise<void> {
    const { table, noun, columns } = this.#kind
    const { id, name, ended_at } = entity
    return this.db.write(async (tx) => {
      const holder = this.#holdsName(entity) ? await new Registry(tx, this.#kind).findLive(name) : undefined
      if (holder && holder.id !== id) throw new Problem('conflict', `There is already a ${noun} named "${name}".`)
      const values = { name, ended_at, doc: JSON.stringify(entity), ...columns?.(entity) }
      const position = sql<number>`(SELECT coalesce(max(position), 0) + 1 FROM ${sql.table(table)})`
      await tx.query
        .insertInto(table)
        .values({ position, id, ...values })
        .onConflict((conflict) => conflict.column('id').doUpdateSet(values))
        .execute()
    })
  }

  /** Removes or revokes it. */
  async end(entity: T): Promise<T> {
    const ended = { ...entity, ended_at: entity.ended_at ?? new Date().toISOString() }
    await this.save(ended)
    return ended
  }

  protected async where(condition: Expression<SqlBool>, query: Kysely<Schema> = this.db.query): Promise<T[]> {
    const select = query.selectFrom(this.#kind.table).select('doc').where(condition).orderBy('position')
    return (await select.execute()).map(({ doc }) => JSON.parse(doc))
  }

  /** For a read that goes through the whole table. A small one is not worth another thread. */
  protected async forScan(): Promise<Kysely<Schema>> {
    const beyond = this.db.query.selectFrom(this.#kind.table).select('position').where('position', '>', SMALL_TABLE)
    return (await beyond.limit(1).executeTakeFirst()) ? this.db.slow : this.db.query
  }

  #called(ref: string): Promise<T[]> {
    return this.where(sql`id = ${ref} OR name = ${ref}`)
  }

  #isNamedByOperator(entity: T): boolean {
    return this.#kind.isNamedByOperator?.(entity) ?? true
  }

  #holdsName(entity: T): boolean {
    return entity.ended_at === null && this.#isNamedByOperator(entity)
  }

  #missing(ref: string): never {
    throw notFound(this.#kind.noun, ref)
  }
}
