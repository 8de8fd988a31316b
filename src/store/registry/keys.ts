import { type RawBuilder, sql } from 'kysely'
import { among, type Database } from '../db/database.ts'
import type { Key } from './entities.ts'
import { type Kind, LIVE, Registry } from './registry.ts'

const KEYS: Kind<Key> = {
  table: 'keys',
  noun: 'key',
  isNamedByOperator: (key) => key.parent_id === null && key.run === null,
  columns: ({ hash, parent_id, root_id, run, owner_id = null, policy_id, expires_at }) => ({
    hash,
    parent_id,
    root_id,
    run_id: run?.id ?? null,
    owner_id,
    policy_id,
    expires_at: expires_at ?? 'never',
  }),
}

interface KeyPage {
  all: boolean
  /** The id of the last key of the page before. */
  after?: string
  limit: number
  /** An id, or part of a name. */
  search?: string
  ownerId?: string
}

const RENAME = 'ON CONFLICT (id) DO UPDATE SET name = excluded.name, owner_id = excluded.owner_id'
/** Calls wait while a change is written, so each is kept short. */
const REMOVED_PER_CHANGE = 200

/** Walks down from the given keys to all that are neither revoked nor expired. */
const withLiveKeysFrom = (roots: RawBuilder<unknown>, now: number): RawBuilder<unknown> => sql`
  WITH RECURSIVE live (id) AS (
    SELECT id FROM keys WHERE ${roots} UNION ALL
    SELECT keys.id FROM live JOIN keys ON parent_id = live.id
    WHERE expires_at > ${new Date(now).toISOString()} AND ${LIVE}
  )`

export class Keys extends Registry<Key> {
  constructor(db: Database) {
    super(db, KEYS)
  }

  async byHash(hash: string): Promise<Key | undefined> {
    return (await this.where(sql`hash = ${hash}`))[0]
  }

  /** A person's keys that are not revoked. */
  ownedBy(personId: string): Promise<Key[]> {
    return this.where(sql`owner_id = ${personId} AND ${LIVE}`)
  }

  /** The root key and all delegated from it that are not revoked, parents before their children. */
  family(rootId: string): Promise<Key[]> {
    return this.where(sql`root_id = ${rootId} AND ${LIVE}`)
  }

  override async live(): Promise<Key[]> {
    return this.where(LIVE, await this.forScan())
  }

  /** The operator's keys, and those of agents and runs that may still work. */
  async current(now: number): Promise<Key[]> {
    const live = sql`${withLiveKeysFrom(sql`parent_id IS NULL AND ${LIVE}`, now)} SELECT id FROM live`
    return this.where(
      sql`id IN (${live} UNION SELECT id FROM keys WHERE parent_id IS NULL AND run_id IS NULL)`,
      await this.forScan(),
    )
  }

  /** Oldest first. Without `all`: the operator's keys, and the others while they are neither revoked nor expired. */
  async page({ all, after, limit, search, ownerId }: KeyPage): Promise<Key[]> {
    const isCurrent = sql`(parent_id IS NULL AND run_id IS NULL) OR (${LIVE} AND expires_at > ${new Date().toISOString()})`
    const pattern = `%${search?.replace(/[!%_]/g, '!$&')}%`
    const terms = [
      all ? sql`TRUE` : sql`(${isCurrent})`,
      after !== undefined && sql`position > (SELECT position FROM keys WHERE id = ${after})`,
      ownerId !== undefined && sql`owner_id = ${ownerId}`,
      search !== undefined && sql`(id = ${search} OR lower(name) LIKE lower(${pattern}) ESCAPE '!')`,
    ].filter(Boolean)
    const page = sql`SELECT position FROM keys WHERE ${sql.join(terms, sql` AND `)} ORDER BY position LIMIT ${limit}`
    return this.where(sql`position IN (${page})`, await this.forScan())
  }

  /** The keys with this policy that are not revoked. */
  withPolicy(policyId: string): Promise<Key[]> {
    return this.where(sql`policy_id = ${policyId} AND ${LIVE}`)
  }

  /** How many delegated keys still work, given that the root does. Dead ones cost nothing, however many there are. */
  async countLiveUnder(rootId: string, now: number): Promise<number> {
    const count = sql<{ n: number }>`${withLiveKeysFrom(sql`id = ${rootId}`, now)} SELECT count(*) - 1 AS n FROM live`
    return (await count.execute(this.db.query)).rows[0]?.n ?? 0
  }

  /** Whether at least `count` keys were delegated under a root after a time, which is a day ago at most. */
  async hasDelegatedSince(rootId: string, count: number, since: number): Promise<boolean> {
    const newest = sql`SELECT position FROM keys WHERE root_id = ${rootId} ORDER BY position DESC`
    const [key] = await this.where(sql`position = (${newest} LIMIT 1 OFFSET ${count - 1})`)
    return key !== undefined && key.parent_id !== null && Date.parse(key.created_at) > since
  }

  override save(key: Key): Promise<void> {
    const { id, name, parent_id, root_id, owner_id = null } = key
    return this.db.write(async (tx) => {
      await new Registry(tx, KEYS).save(key)
      await tx.insertRows('key_names', [{ id, name, parent_id, root_id, owner_id }], RENAME)
    })
  }

  /**
   * Deletes the delegated keys that ended before a time, by themselves or with an ancestor, with their own rules and
   * meters. Their names and records stay.
   */
  async removeEnded(before: number): Promise<void> {
    const cutoff = new Date(before).toISOString()
    const ended = sql<{ doc: string }>`
      WITH RECURSIVE ended (id) AS (
        SELECT id FROM keys WHERE ended_at < ${cutoff} OR (parent_id IS NOT NULL AND expires_at < ${cutoff}) UNION
        SELECT key_names.id FROM ended JOIN key_names ON parent_id = ended.id
      )
      SELECT doc FROM keys WHERE id IN (SELECT id FROM ended) AND parent_id IS NOT NULL ORDER BY position DESC`
    const { rows } = await ended.execute(await this.forScan())
    // Children go first, so that no key is ever without its parent.
    while (rows.length > 0) {
      const keys = rows.splice(0, REMOVED_PER_CHANGE).map(({ doc }): Key => JSON.parse(doc))
      await this.db.write((tx) => remove(tx, keys))
    }
  }
}

async function remove(tx: Database, keys: Key[]): Promise<void> {
  const ids = keys.map(({ id }) => id)
  const policyIds = keys.flatMap(({ policy_id }) => policy_id ?? [])
  const policies = await tx.query
    .selectFrom('policies')
    .select(['id', 'doc'])
    .where(among(tx, 'id', policyIds))
    .execute()
  const own = policies.filter(({ doc }) => ids.includes(JSON.parse(doc).key_id)).map(({ id }) => id)
  await tx.query
    .deleteFrom('policies')
    .where(among(tx, 'id', own))
    .execute()
  await tx.query
    .deleteFrom('meters')
    .where(among(tx, 'account_id', ids))
    .execute()
  await tx.query
    .deleteFrom('keys')
    .where(among(tx, 'id', ids))
    .execute()
}
