/** What the ids in records stand for. A name outlives what it named. */
import { sql } from 'kysely'
import { among, type Database } from '../db/database.ts'
import type { Schema } from '../db/schema.ts'
import { allOf, anyOf, type Condition } from './record-filter.ts'

export type Names = Record<string, string>
export type KeyName = Schema['key_names']

interface Named {
  db: Database
}

export interface Search {
  /** Part of a name, or a whole id. */
  text?: string
  limit: number
  offset: number
}

export async function namesOf({ db }: Named, ids: Iterable<string | null | undefined>): Promise<Names> {
  const wanted = [...new Set(ids)].filter((id): id is string => Boolean(id))
  if (wanted.length === 0) return {}
  const tables = ['key_names', 'servers', 'policies', 'mandates', 'people']
  const selects = tables.map((table) => sql`SELECT id, name FROM ${sql.table(table)} WHERE ${among(db, 'id', wanted)}`)
  const { rows } = await sql<{ id: string; name: string }>`${sql.join(selects, sql` UNION ALL `)}`.execute(db.slow)
  return Object.fromEntries(rows.map(({ id, name }) => [id, name]))
}

/** Ignores case in ASCII, and takes `%` and `_` as themselves. */
export const contains = (column: string, text: string): Condition =>
  sql`lower(${sql.ref(column)}) LIKE lower(${`%${text.replace(/[!%_]/g, '!$&')}%`}) ESCAPE '!'`

const matching = (table: string, text: string | undefined): Condition =>
  text ? anyOf([contains(`${table}.name`, text), sql`${sql.ref(`${table}.id`)} = ${text}`]) : allOf([])

/** The keys that ever had this id or name, of one person or of anyone. */
export function keysCalled({ db }: Named, ref: string, ownerId: string | undefined): Promise<KeyName[]> {
  const keys = db.slow
    .selectFrom('key_names')
    .selectAll()
    .where(({ eb, or }) => or([eb('id', '=', ref), eb('name', '=', ref)]))
  return (ownerId ? keys.where('owner_id', '=', ownerId) : keys).execute()
}

/** Every key that was ever delegated from this one, at any depth. */
export async function delegatedFrom({ db }: Named, keyId: string): Promise<string[]> {
  const root = db.slow.selectFrom('key_names').select('root_id').where('id', '=', keyId)
  const family = await db.slow.selectFrom('key_names').select(['id', 'parent_id']).where('root_id', '=', root).execute()
  const parents = new Map(family.map(({ id, parent_id }) => [id, parent_id]))
  const isUnder = (id: string | null | undefined): boolean =>
    Boolean(id) && (id === keyId || isUnder(parents.get(id as string)))
  return family.filter(({ parent_id }) => isUnder(parent_id)).map(({ id }) => id)
}

export interface Choice {
  id: string
  name: string
  /** Revoked, expired or removed. */
  ended: boolean
  /** These tell equal names apart. `created_at` is null for a delegated key that has been cleared away. */
  created_at: string | null
  parent_name: string | null
  run_id: string | null
}

/** The keys that a filter can name, by name. */
export async function searchKeys(
  { db }: Named,
  { text, limit, offset }: Search,
  ownerId: string | undefined,
): Promise<Choice[]> {
  const named = db.slow.selectFrom('key_names').selectAll().where(matching('key_names', text))
  const page = (ownerId ? named.where('owner_id', '=', ownerId) : named)
    .orderBy('name')
    .orderBy('id')
    .limit(limit)
    .offset(offset)
  const rows = await db.slow
    .selectFrom(page.as('page'))
    .leftJoin('keys', 'keys.id', 'page.id')
    .leftJoin('key_names as parent', 'parent.id', 'page.parent_id')
    .select(['page.id', 'page.name', 'parent.name as parent_name', 'keys.run_id', 'keys.doc'])
    .orderBy('page.name')
    .orderBy('page.id')
    .execute()
  return rows.map(({ doc, ...row }) => ({ ...row, ...lifeOf(doc) }))
}

/** The servers that a filter can name, by name: those with these ids, or all. */
export async function searchServers(
  { db }: Named,
  { text, limit, offset }: Search,
  ids: string[] | undefined,
): Promise<Choice[]> {
  const terms = [matching('servers', text), ...(ids ? [among(db, 'id', ids)] : [])]
  const named = db.slow.selectFrom('servers').select(['id', 'name', 'doc']).where(allOf(terms))
  const rows = await named.orderBy('name').orderBy('id').limit(limit).offset(offset).execute()
  return rows.map(({ doc, ...row }) => ({ ...row, ...lifeOf(doc), parent_name: null, run_id: JSON.parse(doc).run_id }))
}

function lifeOf(doc: string | null): Pick<Choice, 'ended' | 'created_at'> {
  if (doc === null) return { ended: true, created_at: null }
  const { created_at, ended_at, expires_at } = JSON.parse(doc)
  return { ended: ended_at !== null || Date.parse(expires_at) <= Date.now(), created_at }
}
