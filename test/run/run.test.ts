import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, beforeEach, expect, test } from 'vitest'
import { TempHome } from '../support/cli.ts'
import { openHome } from '../support/home.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startUpstream } from '../support/upstream.ts'
import { eventsIn, readLog, startRun, verifyChain, writeAgentfile } from './support.ts'

const TOKEN = 'a-credential-the-agent-never-sees'

let home: TempHome
let upstream: Awaited<ReturnType<typeof startUpstream>>

beforeEach(async () => {
  home = new TempHome({ env: { TOKEN } })
  upstream = await startUpstream()
})
afterEach(async () => {
  await home.remove()
  upstream.stop()
})

const declaring = (fields = {}) => ({ mcp: { servers: [{ id: 'my-tools', url: upstream.url, ...fields }] } })
const register = (...flags: string[]) =>
  home.json(['servers', 'add', 'real', upstream.url, '--allow-private', ...flags])

async function sealedTargets() {
  const store = await openHome(home.path)
  const owners = await store.vault.owners().finally(() => store.close())
  return owners.filter((owner) => owner.endsWith(':target')).length
}

test('a run permits, refuses, records and then forgets', async () => {
  const agentfile = {
    ...declaring({ tools: ['echo'], auth_header_env: 'TOKEN', price_usd: '0.25' }),
    credentials: [{ name: 'LLM_KEY', secret_ref: 'MINE' }],
  }
  const run = await startRun(home, agentfile, { env: { MINE: 'for the agent', UNDECLARED: 'x' } })
  const caller = run.caller('MY_TOOLS')
  const config = readFileSync(run.env.SABLE_MCP_CONFIG, 'utf8')
  expect(JSON.parse(config)).toEqual({ mcpServers: { 'my-tools': { type: 'http', url: caller.url } } })
  expect(run.env.LLM_KEY).toBe('for the agent')
  for (const name of ['MINE', 'UNDECLARED', 'TOKEN', 'SABLE_HOME']) expect(run.env).not.toHaveProperty(name)
  expect(run.stdout + config).not.toContain(new URL(upstream.url).host)

  const { receipt } = await caller.request('tools/call', { name: 'echo', _meta: { sable_run_id: 'mine' } })
  expect(receipt).toMatchObject({ run_id: expect.stringMatching(/^run_/), cost_micro_usd: 250_000 })
  expect((await caller.call('secret')).code).toBe('policy_denied')
  expect((await caller.request('prompts/get', { name: 'greet' })).code).toBe('policy_denied')
  expect(upstream.seen.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${TOKEN}`])
  expect(await sealedTargets()).toBe(1)

  const { code, stderr } = await run.finish()
  expect(code).toBe(0)
  expect(stderr).toContain('1 call, 2 refusals, $0.25 spent')
  expect(readLog(home)).toMatchObject([
    { event: 'run_started', agent: 'agent', run_id: receipt.run_id },
    { event: 'tool_call_start', server: 'my-tools', tool: 'echo' },
    { event: 'tool_call_end', request_id: receipt.request_id, status: 'ok' },
    { event: 'mcp_tool_blocked', server: 'my-tools', tool: 'secret' },
    { event: 'mcp_request_blocked', method: 'prompts/get' },
    { event: 'run_finished', details: { exit_code: 0 } },
  ])
  expect(statSync(join(home.path, 'logs', `agent-${receipt.created_at.slice(0, 10)}.jsonl`)).mode & 0o777).toBe(0o600)
  await expect(caller.call('echo')).rejects.toThrow()
  expect(await sealedTargets()).toBe(0)
  expect(readdirSync(join(home.path, 'runs'))).toEqual([])

  const [exporting, verifying] = (/Verify: (.*)/.exec(stderr) as string[])[1]
    .split(' | ')
    .map((line) => line.split(' ').slice(1))
  await home.ok(verifying, { input: (await home.ok(exporting)).stdout })
})

test('"use" keeps the rules of a registered server and narrows them, for that server alone', async () => {
  await register('--tools', 'echo,add')
  const servers = [
    { id: 'narrow', use: 'real', tools: ['echo', 'secret'] },
    { id: 'open', url: upstream.url },
  ]
  const run = await startRun(home, { mcp: { servers } })
  const narrow = run.caller('NARROW')
  expect((await narrow.request('tools/list')).json.result.tools.map(({ name }) => name)).toEqual(['echo'])
  expect((await narrow.call('add')).code).toBe('policy_denied')
  expect((await narrow.call('secret')).code).toBe('policy_denied')
  expect((await new RpcCaller(narrow.url.replace(/narrow$/, 'real'), '').call('add')).status).toBe(404)
  expect(upstream.calls()).toEqual([])
  expect((await narrow.call('echo')).receipt.status).toBe('ok')
  expect((await run.caller('OPEN').call('secret')).receipt.status).toBe('ok')
  expect((await run.finish()).stderr).toMatch(/warning: .*does not permit "secret".*2 calls, 3 refusals/s)
  expect(await sealedTargets()).toBe(1)
})

test('two runs and a serve share a home and a log, and the chain stays whole', async () => {
  const server = await register('--all-tools')
  const { key } = await home.json(['keys', 'create', 'other'])
  const serve = await home.serve()
  const runs = [await startRun(home, declaring()), await startRun(home, declaring())]
  const callers = [
    ...runs.map((run) => run.caller('MY_TOOLS')),
    new RpcCaller(`${serve.url}/v1/mcp/servers/${server.id}`, key),
  ]
  const answers = await Promise.all(callers.flatMap((caller) => Array.from({ length: 20 }, () => caller.call('echo'))))
  expect(new Set(answers.map(({ receipt }) => receipt.seq)).size).toBe(60)
  const runsServer = `${serve.url}/v1/mcp/servers/${answers[0].receipt.server_id}`
  expect((await new RpcCaller(runsServer, key).call('echo')).status).toBe(404)

  for (const { stderr } of await Promise.all(runs.map((run) => run.finish()))) expect(stderr).toContain('20 calls')
  for (const name of ['tool_call_start', 'tool_call_end'])
    expect(eventsIn(home).filter((event) => event === name)).toHaveLength(40)
  expect(await verifyChain(home)).toBe(0)
})

test('the next run ends one whose process was killed', async () => {
  const run = await startRun(home, declaring())
  run.child.kill('SIGKILL')
  await run.finish()
  expect(await sealedTargets()).toBe(1)
  // On PostgreSQL a process counts as alive for a few seconds more.
  const store = await openHome(home.path)
  await expect.poll(() => store.presence.others()).toEqual([])
  await store.close()
  await home.ok(['run', 'agent.yaml', '--unconfined', '--', 'true'])
  expect(await sealedTargets()).toBe(0)
  expect(readdirSync(join(home.path, 'runs'))).toEqual([])
  expect((await home.ok(['audit'])).stdout).toContain('"stopped_by":"process_died"')
})

test('a call in flight when the agent ends still gets its receipt', async () => {
  const run = await startRun(home, declaring())
  const arrived = upstream.next()
  const answer = run
    .caller('MY_TOOLS')
    .call('echo')
    .catch(() => 'cut')
  await arrived
  await run.finish()
  expect(await answer).toBe('cut')
  expect(eventsIn(home)).toEqual(['run_started', 'tool_call_start', 'tool_call_end', 'run_finished'])
})

test('sandbox.command runs by default, and exit codes and signals pass through', async () => {
  writeAgentfile(home, { sandbox: { command: ['sh', '-c', 'exit 7'] } })
  expect((await home.run(['run', 'agent.yaml', '--unconfined'])).code).toBe(7)
  const missing = await home.run(['run', 'agent.yaml', '--unconfined', '--', 'no-such-agent'])
  expect(missing).toMatchObject({ code: 127, stderr: expect.stringContaining('Cannot start no-such-agent') })
  const run = await startRun(home, { mcp: null })
  expect((await run.stop('SIGTERM')).code).toBe(143)
})

test.each([
  ['an invalid file', { mcp: { server: [] } }, /agent.yaml:2: error: .*did you mean "servers"/],
  ['an unset variable', { credentials: [{ name: 'UNSET_KEY' }] }, /UNSET_KEY .* is not set/],
  ['the database’s address', { credentials: [{ name: 'A', secret_ref: 'SABLE_DATABASE_URL' }] }, /may not use SABLE_D/],
  ['an unknown server', { mcp: { servers: [{ id: 'a', use: 'nope' }] } }, /:4: error: No server is registered/],
  ['no bubblewrap', { mcp: null }, /needs .*bubblewrap.*--unconfined/],
])('with %s the agent does not start', async (_, agentfile, message) => {
  const args = ['run', writeAgentfile(home, agentfile), '--', process.execPath, '-p', '"started"']
  expect(await home.run(args, { env: { PATH: '/no-such-folder' } })).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(message),
  })
})

test('validate lists findings by line, reads a byte order mark, and makes no home', async () => {
  const file = join(home.folder, 'agent.yaml')
  writeFileSync(file, '\ufeffsandbox:\r\n  image: x\r\nmcp:\r\n')
  expect(await home.run(['validate', 'agent.yaml'])).toMatchObject({
    code: 0,
    stdout: 'agent.yaml:2: warning: sandbox.image is accepted but not enforced.\nagent.yaml is valid.\n',
  })
  writeFileSync(file, 'limits: {max_duration: 1}\nkind: Pod\n')
  const { code, stdout } = await home.run(['validate', 'agent.yaml', '--json'])
  expect([code, JSON.parse(stdout)]).toMatchObject([1, { valid: false, findings: [{ line: 1 }, { line: 2 }] }])
  writeFileSync(file, '\ufeffmcp:\n', 'utf16le')
  expect(await home.run(['validate', 'agent.yaml'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('save it as UTF-8'),
  })
  expect(existsSync(home.path)).toBe(false)
})

test('the failures of a declared server point to the Agentfile, as no servers command knows it', async () => {
  const caller = (await startRun(home, declaring())).caller('MY_TOOLS')
  for (const [status, field] of [
    [401, 'auth_header_env'],
    [500, 'url'],
  ]) {
    upstream.on['tools/call'] = (seen) => seen.send(status)
    expect((await caller.call('echo')).json.error.message).toContain(`check its "${field}" in the Agentfile`)
  }
})
