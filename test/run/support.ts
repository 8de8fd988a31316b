import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { stringify } from 'yaml'
import type { RunOptions, TempHome } from '../support/cli.ts'
import { RpcCaller } from '../support/rpc.ts'

/** Prints its variables, and lives until its input ends. The test makes the calls in its place. */
const IDLE_AGENT = `console.log(JSON.stringify({ ...process.env, pid: process.pid })); process.stdin.resume()`

export function writeAgentfile(home: TempHome, agentfile: object, name = 'agent.yaml') {
  writeFileSync(join(home.folder, name), stringify(agentfile))
  return name
}

export async function startRun(home: TempHome, agentfile: object, options?: RunOptions) {
  const args = ['run', writeAgentfile(home, agentfile), '--unconfined', '--', process.execPath, '-e', IDLE_AGENT]
  const running = home.start(args, options)
  const [line] = await running.waitFor(/^.*\n/, 'stdout')
  const env: Record<string, string> = JSON.parse(line)
  return Object.assign(running, {
    env,
    caller: (id: string) => new RpcCaller(env[`CONSTLE_MCP_${id}_URL`], 'the-agents-own-header'),
    finish() {
      running.child.stdin?.end()
      return running.exited
    },
  })
}

export function readLog(home: TempHome) {
  const folder = join(home.path, 'logs')
  const text = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'))
  return text
    .join('')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line))
}

export const eventsIn = (home: TempHome) => readLog(home).map(({ event }) => event)

export async function verifyChain(home: TempHome) {
  const { stdout } = await home.ok(['receipts', 'export'])
  return (await home.run(['receipts', 'verify', '-', '--complete'], { input: stdout })).code
}
