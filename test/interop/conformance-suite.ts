import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'
import { parse } from 'yaml'
import { Running } from '../support/cli.ts'

/**
 * The gateway polls the server itself and answers in JSON, which leaves the suite nothing to check. The receipt in that
 * answer shows whether the result arrived.
 */
function isResumedByGateway(checks) {
  const header = checks.find(({ id }) => id === 'incoming-response')?.details.headers['x-sable-receipt']
  const { tool, status } = header ? JSON.parse(Buffer.from(header, 'base64url').toString()) : {}
  return tool === 'test_reconnection' && status === 'ok'
}

const SUITE = fileURLToPath(new URL('../../node_modules/@modelcontextprotocol/conformance', import.meta.url))

const UNSCORED = /^(tasks-(?!status-notifications)|server-sse-polling$)/

/** Runs a revision's scenarios against a URL: the required ones, and those of tasks and polling, which it leaves unscored.
 * A warning counts as a fault, as does a scenario that never ran. The suite itself skips tasks-status-notifications.
 */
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
    return faults.length > 0 || checks.some(({ status }) => status === 'SUCCESS') || isResumedByGateway(checks)
      ? faults
      : [`${scenario} checked nothing`]
  }

  const requirements = parse(readFileSync(join(SUITE, `requirements/${revision}.yaml`), 'utf8'))
  const score = (scenarios: string[]) => {
    const faults = scenarios.map(faultsOf)
    return { passed: faults.filter((found) => found.length === 0).length, faults: faults.flat() }
  }
  const unscored = requirements.not_scored.map(({ scenario }) => scenario).filter((name) => UNSCORED.test(name))
  return { code, required: score(requirements.server), tasksAndPolling: score(unscored) }
}
