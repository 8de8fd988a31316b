import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'
import { parse } from 'yaml'
import { Running } from '../support/cli.ts'

const SUITE = fileURLToPath(new URL('../../node_modules/@modelcontextprotocol/conformance', import.meta.url))

/** Runs a revision's required scenarios against a URL. A warning counts as a fault, as does a scenario that never ran. */
export async function runSuite(url: string, revision: string) {
  const folder = mkdtempSync(join(tmpdir(), 'sablegw-conformance-'))
  // The suite needs Node 22 or Deno.
  const deno = [process.env.DENO ?? 'deno', 'run', '-A', '--no-lock', join(SUITE, 'dist/index.js')]
  const options = ['--url', url, '--requirements', revision, '--timeout', '10000', '--output-dir', folder]
  const suite = new Running([...deno, 'server', ...options], { env: { DENO_NO_UPDATE_CHECK: '1' } })
  onTestFinished(() => suite.stop().finally(() => rmSync(folder, { recursive: true })))
  const { code, stderr } = await suite.exited

  function faultsOf(scenario: string) {
    const saved = readdirSync(folder).find((name) => new RegExp(`^server-${scenario}-\\d{4}-`).test(name))
    if (!saved) return [`${scenario} did not run: ${stderr}`]
    const checks = JSON.parse(readFileSync(join(folder, saved, 'checks.json'), 'utf8'))
    const faults = checks
      .filter(({ status }) => status === 'FAILURE' || status === 'WARNING')
      .map(({ id, errorMessage, details }) => `${scenario}, ${id}: ${errorMessage} ${JSON.stringify(details)}`)
    return faults.length > 0 || checks.some(({ status }) => status === 'SUCCESS')
      ? faults
      : [`${scenario} checked nothing`]
  }

  const faults = parse(readFileSync(join(SUITE, `requirements/${revision}.yaml`), 'utf8')).server.map(faultsOf)
  return { code, passed: faults.filter((found) => found.length === 0).length, faults: faults.flat() }
}
