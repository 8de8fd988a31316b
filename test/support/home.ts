import { execFileSync } from 'node:child_process'
import { hash } from 'node:crypto'
import { locateHome } from '../../src/store/home.ts'
import { openStore } from '../../src/store/open.ts'
import { newSchema } from '../postgres/database.js'

const { TEST_DATABASE_URL } = process.env

/** True under `npm run test:postgres`. A test of SQLite's own files is skipped then. */
export const ON_POSTGRES = TEST_DATABASE_URL !== undefined

const urls = new Map<string, string>()

/** The variables that put a home's store on the engine under test. */
export function engineEnv(folder: string): NodeJS.ProcessEnv {
  if (!TEST_DATABASE_URL) return { SABLE_DATABASE_URL: undefined, SABLE_NODE_ID: undefined }
  if (!urls.has(folder)) urls.set(folder, newSchema(TEST_DATABASE_URL, `home_${hash('sha256', folder).slice(0, 16)}`))
  return { SABLE_DATABASE_URL: urls.get(folder), SABLE_NODE_ID: 'gateway' }
}

/** Opens a home's store in this process, whatever this process's own variables say. */
export const openHome = (folder: string, env: NodeJS.ProcessEnv = {}) =>
  openStore(locateHome(folder, { ...engineEnv(folder), ...env }))

/**
 * Every file of a home, and every row of its database. Another process reads them, since closing a file here would drop
 * this one's SQLite locks.
 */
export function storedBytes(folder: string) {
  const options = { maxBuffer: 1 << 26 }
  const files = execFileSync('find', [folder, '-type', 'f', '-exec', 'cat', '{}', '+'], options)
  const schema = /home_\w+/.exec(urls.get(folder) ?? '')?.[0]
  return schema
    ? Buffer.concat([files, execFileSync('pg_dump', ['-n', schema, `${TEST_DATABASE_URL}`], options)])
    : files
}
