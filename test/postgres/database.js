import { execFileSync } from 'node:child_process'
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { freePort } from '../support/free-port.js'

const DEBIAN = '/usr/lib/postgresql'
export const PASSWORD = 'not/a-real@password'

/** Debian keeps the server's programs off the PATH. */
function program(name) {
  const [newest] = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : []
  return newest ? join(DEBIAN, newest, 'bin', name) : name
}

/** PostgreSQL refuses to run as root. */
function serverUser() {
  if (process.getuid() !== 0) return {}
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }))
  return { uid: id('-u'), gid: id('-g') }
}

/** A PostgreSQL server of our own, in a temporary folder and on a free loopback port. `files` go beside its settings. */
export async function startDatabase({ settings = {}, files = {} } = {}) {
  const [folder, port, user] = [mkdtempSync(join(tmpdir(), 'sablegw-postgres-')), await freePort(), serverUser()]
  const data = join(folder, 'data')
  const run = (name, ...args) =>
    execFileSync(program(name), args, { ...user, cwd: folder, env: { PATH: process.env.PATH } })
  const write = (file, text) => {
    writeFileSync(file, text, { mode: 0o600 })
    if (user.uid) chownSync(file, user.uid, user.gid)
  }
  if (user.uid) chownSync(folder, user.uid, user.gid)
  write(join(folder, 'password'), PASSWORD)
  run(
    'initdb',
    '-D',
    data,
    '-U',
    'sablegw',
    '-A',
    'scram-sha-256',
    '--pwfile=password',
    '-E',
    'UTF8',
    '--locale=C.UTF-8',
    '--no-sync',
  )
  const all = { listen_addresses: '127.0.0.1', port, unix_socket_directories: '', ...settings }
  const lines = Object.entries(all).map(([name, value]) => `${name} = '${value}'\n`)
  for (const [name, text] of Object.entries({ ...files, 'postgresql.auto.conf': lines.join('') }))
    write(join(data, name), text)

  const log = join(folder, 'log')
  const control = (...args) => void run('pg_ctl', '-D', data, '-l', log, '--wait', ...args)
  control('start')
  return {
    url: `postgres://sablegw:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}/postgres`,
    folder,
    log,
    start: () => control('start'),
    /** `immediate` is a crash. */
    stop: (mode = 'fast') => control('stop', '-m', mode),
    remove() {
      if (existsSync(join(data, 'postmaster.pid'))) control('stop', '-m', 'immediate')
      rmSync(folder, { recursive: true })
    },
  }
}

export const psql = (url, sql) =>
  execFileSync(program('psql'), ['-XAtq', '-v', 'ON_ERROR_STOP=1', '-c', sql, url], {
    encoding: 'utf8',
    stdio: 'pipe',
  }).trim()

/** The URL of a new, empty schema, which is much quicker to make than a database. */
export function newSchema(url, name) {
  psql(url, `CREATE SCHEMA IF NOT EXISTS ${name}`)
  return `${url}?options=${encodeURIComponent(`-csearch_path=${name}`)}`
}
