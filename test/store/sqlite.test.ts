import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { openSqlite, sqliteCode } from '../../src/store/db/sqlite/driver.ts'

const folder = mkdtempSync(join(tmpdir(), 'sablegw-test-'))
afterAll(() => rmSync(folder, { recursive: true }))

function codeOf(action: () => unknown) {
  try {
    action()
  } catch (error) {
    return sqliteCode(error)
  }
  return 'no error'
}

test('binds positional and named values, and reads them back', () => {
  const db = openSqlite(join(folder, 'values.db'))
  db.exec('CREATE TABLE t (id INTEGER PRIMARY KEY, value)')
  expect(db.prepare('INSERT INTO t VALUES (?, ?)').run(7, 'é')).toEqual({ changes: 1, lastInsertRowid: 7 })
  db.prepare('INSERT INTO t (value) VALUES (:value)').run({ value: new Uint8Array([1]), unused: 0 })
  expect([...db.prepare('SELECT value FROM t').all()]).toEqual([{ value: 'é' }, { value: Buffer.from([1]) }])
  db.close()
})

test('gives the primary code of each failure, and never waits for a lock', () => {
  const path = join(folder, 'codes.db')
  const [first, second] = [openSqlite(path), openSqlite(path)]
  first.exec('CREATE TABLE t (id UNIQUE); INSERT INTO t VALUES (1)')
  expect(second.prepare('PRAGMA busy_timeout').get()).toEqual({ timeout: 0 })
  expect(codeOf(() => first.exec('INSERT INTO t VALUES (1)'))).toBe('SQLITE_CONSTRAINT')
  expect(codeOf(() => openSqlite(path, { readonly: true }).exec('DELETE FROM t'))).toBe('SQLITE_READONLY')
  first.exec('BEGIN IMMEDIATE')
  expect(codeOf(() => second.exec('BEGIN IMMEDIATE'))).toBe('SQLITE_BUSY')
  writeFileSync(join(folder, 'text.db'), 'not a database '.repeat(100))
  expect(codeOf(() => openSqlite(join(folder, 'text.db')).exec('PRAGMA user_version'))).toBe('SQLITE_NOTADB')
  expect(codeOf(() => writeFileSync(folder, ''))).toBeUndefined()
})
