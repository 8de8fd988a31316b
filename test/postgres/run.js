/** Runs the tests with every home's store in a PostgreSQL that it starts. Arguments go to vitest. */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { startDatabase } from './database.js'

const SUITES = 'postgres store ledger e2e gateway admin approvals http oauth one-url people rules run'
  .split(' ')
  .map((name) => `test/${name}/`)
const SINGLE_FILES = ['test/cli/config', 'test/import/setup']

const given = process.argv.slice(2)
// The tests that stop a database start a durable one of their own.
const database = await startDatabase({ settings: { fsync: 'off', max_connections: 400 } })
try {
  const args = ['node_modules/vitest/vitest.mjs', 'run', ...(given.length > 0 ? given : [...SUITES, ...SINGLE_FILES])]
  const vitest = spawn(process.execPath, args, {
    stdio: 'inherit',
    env: { ...process.env, TEST_DATABASE_URL: database.url },
  })
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => vitest.kill(signal))
  process.exitCode = (await once(vitest, 'exit'))[0] ?? 1
} finally {
  database.remove()
}
