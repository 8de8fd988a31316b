import { mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { afterEach, beforeEach, expect, test } from 'vitest'
import { TempHome } from '../support/cli.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startUpstream, tool } from '../support/upstream.ts'

const TOKEN = 'marked-credential'
let home: TempHome
let upstream: Awaited<ReturnType<typeof startUpstream>>

beforeEach(async () => {
  home = new TempHome({ env: { TOKEN } })
  upstream = await startUpstream()
})
afterEach(() => {
  upstream.stop()
  return home.remove()
})

const words = (line: string) => line.split(' ')
const add = (flags: string) => words(`servers add mock ${upstream.url} --allow-private ${flags}`.trim())
const printed = async (line: string) => (await home.ok(words(line))).stdout

test('a server is added, edited, disabled and removed', async () => {
  const added = await home.ok(add('--tools echo,ad --auth-header-env TOKEN --header-env X-Team=TOKEN --timeout 2m'))
  expect(upstream.seen[0].headers).toMatchObject({ authorization: `Bearer ${TOKEN}`, 'x-team': TOKEN })
  expect(added.stderr).toMatch(/Warning: "ad" permits no known tool[\s\S]*claude mcp add[\s\S]*"mcpServers"/)
  expect(added.stdout + added.stderr).not.toContain(TOKEN)

  const edit = 'servers edit mock --all-tools --price 0.01 --tool-price add=1 --unset auth-header --unset-header X-Team'
  expect(await home.json(words(edit))).toMatchObject({
    allowed_tools: null,
    allow_private: true,
    timeout_ms: 120_000,
    price_micro_usd_per_call: 10_000,
    tool_prices: { add: 1_000_000 },
    header_names: [],
  })
  await printed('servers disable mock')
  expect(await printed('servers list')).toMatch(/mock +mcp_\w+ +disabled +all +\$0\.01 /)
  await printed('servers remove mock')
  expect(await home.json(words('servers list'))).toEqual({ data: [] })
})

test('a token can come from standard input', async () => {
  await home.ok(add('--all-tools --auth-header-stdin'), { input: `\ufeffBasic ${TOKEN}\r\n` })
  expect(upstream.seen[0].headers.authorization).toBe(`Basic ${TOKEN}`)
})

test.each([
  ['', /--tools a,b or --all-tools/],
  ['--all-tools --tools a', /exclude each other/],
  ['--all-tools --auth-header-env UNSET_TOKEN', /UNSET_TOKEN is empty or not set/],
  [`--all-tools --auth-header-env ${TOKEN}`, /name of an exported variable/],
  ['--all-tools -- node', /URL, or else a command/],
])('servers add %s is wrong usage', async (flags, cause) => {
  const { code, stderr } = await home.run(add(flags))
  expect([code, stderr, upstream.seen]).toEqual([2, expect.stringMatching(cause), []])
  expect(stderr).not.toContain(TOKEN)
})

test('a server that is down is saved, fails its test and says why in the list', async () => {
  upstream.stop()
  expect((await home.ok(add('--tools echo'))).stderr).toMatch(/Warning: Saved/)
  expect(await home.run(words('servers test mock'))).toMatchObject({ code: 1, stdout: '' })
  expect(await printed('servers list')).toMatch(/failing[\s\S]*mock: .*refused/)
})

test('the command that "servers show" prints accepts the change that it shows', async () => {
  await home.ok(add('--tools echo --pin'))
  upstream.tools = [tool('echo', 'Now \u009b2J different')]
  await printed('servers test mock')
  const { stdout, stderr } = await home.ok(words('servers show mock'))
  expect(stdout).toContain('- description: "The echo tool"\n+ description: "Now \\u009b2J different"')
  expect(await printed(/sablegw (servers accept .*)/.exec(stderr)[1])).toBe('Accepted echo.\n')
})

test("a program is found on the registering command's PATH, and runs in its folder", async () => {
  const bin = join(home.folder, 'bin')
  mkdirSync(bin)
  symlinkSync(process.execPath, join(bin, 'my-node'))
  const script = fileURLToPath(import.meta.resolve('@modelcontextprotocol/server-filesystem/dist/index.js'))
  const args = [...words('servers add files --all-tools --unconfined --env TOKEN -- my-node'), script, '.']
  expect(await home.run(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(/"my-node" is not a program/) })
  const added = await home.json(args, { env: { PATH: bin }, cwd: bin })
  expect(added).toMatchObject({ program: join(bin, 'my-node'), env_names: ['TOKEN'], warnings: [] })

  const [{ key }, gateway] = await Promise.all([home.json(words('keys create agent')), home.serve()])
  const caller = new RpcCaller(`${gateway.url}/v1/mcp/servers/files`, key)
  await caller.initialize()
  expect((await caller.call('list_allowed_directories')).text).toContain(bin)
})

test('a captured key is alone on standard output, and stays out of standard error', async () => {
  const { stdout, stderr } = await home.ok(words('keys create agent --budget 2/day --rate 60/min --expires 30d'))
  expect(stdout).toMatch(/^sk-sable_[\w-]+\n$/)
  expect(stderr).toMatch(/may use all servers[\s\S]*Bearer \$SABLE_API_KEY/)
  expect(stderr).not.toContain(stdout.trim())
  expect(await printed('keys list')).toMatch(/agent +key_\w+ +active +\$0\.00 +\$2\.00\/day/)
  const edited = await printed('keys edit agent --unset budget,expires --rename coder')
  expect(edited).toMatch(/name +coder[\s\S]*budget +none[\s\S]*rate +60\/min/)
  expect(edited).not.toContain('expires')
})

test('commands change what a running gateway does next', async () => {
  const gateway = await home.serve()
  await Promise.all([
    home.ok(add('--all-tools')),
    printed('policies create small --arg-max add.a=5'),
    printed('mandates create job --budget 1'),
  ])
  const { key } = await home.json(words('keys create agent --policy small --mandate job --servers mock'))
  const caller = new RpcCaller(`${gateway.url}/v1/mcp/servers/mock`, key)
  for (const [line, code] of [
    ['policies edit small --arg-max add.a=9', 'policy_denied'],
    ['policies edit small --unset arg-rules --arg-max add.a=9', undefined],
    ['pause', 'paused'],
    ['resume', undefined],
    ['mandates edit job --budget 0.0002', 'budget_exceeded'],
    ['keys revoke agent', 'key_revoked'],
  ]) {
    await printed(line)
    expect((await caller.call('add', { a: 7 })).code, line).toBe(code)
  }
  expect(upstream.calls()).toHaveLength(2)
})

test('a session token opens the API, which answers what --json prints, until it is revoked', async () => {
  const gateway = await home.serve()
  await printed('mandates create job --budget 1')
  const headers = { authorization: `Bearer ${(await printed('session')).trim()}` }
  const list = () => fetch(`${gateway.url}/v1/mandates`, { headers })
  expect(await (await list()).json()).toEqual(await home.json(words('mandates list')))
  await printed('session --revoke-all')
  expect((await list()).status).toBe(401)
})

test('labels are shown as they come out, and "servers show" names a tool that clients would reject', async () => {
  const reader = { ...tool('read'), annotations: { readOnlyHint: true, openWorldHint: false } }
  upstream.tools = [reader, tool('send'), { name: 'bare' }]
  const { stderr } = await home.ok(add('--deny bare --all-tools --private read'))
  expect(stderr).toMatch(/private +read\n/)
  expect(stderr).toMatch(/outbound +send\n/)
  expect(await printed('servers show mock')).toMatch(/untrusted +send\n[\s\S]*bare: Adapted, .*inputSchema/)
})
