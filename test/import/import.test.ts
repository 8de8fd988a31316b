// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the clients' own placeholders
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js'
import { afterEach, beforeEach, expect, onTestFinished, test } from 'vitest'
import { logIn, startProtectedServer } from '../oauth/protected-server.ts'
import { SCRIPTED } from '../stdio/support.ts'
import { freePort, startEverything } from '../support/cli.ts'
import { serveOnLoopback } from '../support/loopback.ts'
import { startUpstream, tool } from '../support/upstream.ts'
import { TempUser } from './user.ts'

const SECRETS = { FROM_SHELL: 'a-secret-from-the-shell', IN_FILE: 'a-secret-in-the-file' }
let home: TempUser
let mock: Awaited<ReturnType<typeof startUpstream>>

beforeEach(async () => {
  home = new TempUser(SECRETS)
  mock = await startUpstream()
})
afterEach(async () => {
  mock.stop()
  await home.remove()
})

function write(content: object, name = '.mcp.json') {
  const file = join(home.folder, name)
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, JSON.stringify(content))
  return file
}
const importing = (mcpServers: object, ...flags: string[]) =>
  home.json(['servers', 'import', write({ mcpServers }), '--unconfined', ...flags])
const statuses = ({ data }) => Object.fromEntries(data.map(({ entry, status }) => [entry, status]))
const allowlists = async () =>
  Object.fromEntries(
    (await home.json(['servers', 'list'])).data.map(({ name, allowed_tools }) => [name, allowed_tools]),
  )

test('it adds what it can, names what it cannot, and shows no secret', async () => {
  const file = write({
    mcpServers: {
      'My Notes (é)': { command: process.execPath, args: [SCRIPTED, SECRETS.IN_FILE], env: { TOKEN: SECRETS.IN_FILE } },
      remote: { url: `${mock.url}?key=${SECRETS.IN_FILE}`, headers: { Authorization: 'Bearer ${FROM_SHELL}' } },
      missing: { command: 'no-such-program' },
      'broken\u001b[2J': { command: process.execPath, args: ['-e', 'process.exit(4)'] },
    },
  })
  const before = readFileSync(file)
  const { stdout, stderr } = await home.ok(['servers', 'import', file, '--unconfined'])
  expect(await allowlists()).toEqual({
    'my-notes-e': expect.arrayContaining(['state']),
    remote: ['echo', 'add', 'secret'],
  })
  expect(mock.seen[0].headers.authorization).toBe(`Bearer ${SECRETS.FROM_SHELL}`)
  expect(stderr).toMatch(/missing .* "no-such-program" is not a program/)
  expect(stderr).toMatch(/broken\\u001b\[2J: skipped.*exited with code 4/)
  expect(JSON.parse(stdout).mcpServers).toEqual({
    sablegw: {
      type: 'http',
      url: 'http://127.0.0.1:8787/v1/mcp',
      headers: { Authorization: 'Bearer ${SABLE_API_KEY}' },
    },
  })
  expect(readFileSync(file)).toEqual(before)
  const stored = readdirSync(home.path).filter((name) => name.startsWith('sablegw.db'))
  expect([stdout, stderr, ...stored.map((name) => readFileSync(join(home.path, name), 'latin1'))].join()).not.toContain(
    'a-secret',
  )
})

test('a dry run shows what it would run, without credentials, and dials nothing and makes no home', async () => {
  const local = { command: 'node', args: ['a b.js', '--token', SECRETS.IN_FILE] }
  const { data } = await importing({ remote: { url: mock.url }, local }, '--dry-run')
  expect(statuses({ data })).toEqual({ remote: 'planned', local: 'planned' })
  expect(data[1].detail).toMatch(/node 'a b.js' --token '\[sealed\]'$/)
  expect([mock.seen, existsSync(home.path)]).toEqual([[], false])
})

test('tool lists are kept, and an entry whose restriction cannot be is skipped', async () => {
  const entries = {
    only: { url: `${mock.url}1`, includeTools: ['echo', 'add'], excludeTools: ['add'] },
    most: { url: `${mock.url}2`, disabledTools: ['secret'] },
    boxed: { url: `${mock.url}3`, sandboxEnabled: true },
    unused: { url: `${mock.url}4` },
  }
  const file = write({ mcpServers: entries, projects: { '/a': { disabledMcpServers: ['unused'] } } }, '.claude.json')
  const { data } = await home.json(['servers', 'import', file])
  expect(await allowlists()).toEqual({ only: ['echo'], most: ['echo', 'add'] })
  expect(
    data
      .slice(2)
      .map(({ detail }) => detail)
      .join(),
  ).toMatch(/sandboxEnabled.*disabledMcpServers/)
  const stricter = await importing({ only: entries.only, most: { ...entries.most, disabledTools: ['add'] } })
  expect(statuses(stricter)).toEqual({ only: 'present', most: 'skipped' })
})

test('a tool named * permits only itself, and prompts and resources are open as they were', async () => {
  mock.tools.push(tool('*'))
  await importing({ remote: { url: mock.url, excludeTools: ['secret'] } })
  expect(await home.json(['servers', 'show', 'remote'])).toMatchObject({
    allowed_tools: ['echo', 'add', '\\*'],
    allowed_prompts: ['*'],
    allowed_resources: ['*'],
  })
})

test('an HTTP+SSE entry is taken, and a command that cannot run twice is told of --shared', async () => {
  let transport: SSEServerTransport
  const old = await serveOnLoopback(async (request, response) => {
    if (request.url.startsWith('/messages')) return transport.handlePostMessage(request, response)
    if (request.method !== 'GET') return response.writeHead(405).end()
    const server = new McpServer({ name: 'old', version: '1' })
    server.registerTool('count', {}, () => ({ content: [] }))
    transport = new SSEServerTransport('/messages', response)
    await server.connect(transport)
  })
  onTestFinished(old.stop)
  const script = `net.createServer().listen(${await freePort()}, '127.0.0.1', () => import(${JSON.stringify(SCRIPTED)})).unref()`
  const { data } = await importing({
    old: { type: 'sse', url: old.url },
    fixed: { command: process.execPath, args: ['-e', script] },
  })
  expect(data).toMatchObject([
    { detail: 'Permits count.' },
    { status: 'added', detail: expect.stringContaining('fixed --shared') },
  ])
})

test('a user-wide file gives no server the home folder', async () => {
  const files = { command: process.execPath, args: [SCRIPTED, '${workspaceFolder}'] }
  const file = home.write('.cursor/mcp.json', { mcpServers: { files } })
  const { data } = await home.json(['servers', 'import', file, '--dry-run'])
  expect(data).toMatchObject([{ status: 'skipped', detail: expect.stringContaining('${workspaceFolder}') }])
})

test('tools that a server lists only to capable clients are taken too, under the same rules', async () => {
  const everything = await startEverything()
  onTestFinished(() => everything.stop())
  const { data } = await importing({ all: { url: everything.url, excludeTools: ['trigger-sampling-request'] } })
  expect(data[0].detail).toMatch(/^Permits [^.]*trigger-elicitation-request[^.]*\.$/)
  expect((await allowlists()).all).not.toContain('trigger-sampling-request')
})

test('repeating it widens no allowlist and replaces no server, even after a rename', async () => {
  const entries = { one: { url: mock.url }, two: { url: `${mock.url}2` }, three: { url: `${mock.url}3` } }
  const { config } = await importing(entries)
  await home.ok(['servers', 'edit', 'one', '--tools', 'echo', '--rename', 'first'])
  const before = await allowlists()
  mock.tools.push(tool('new'))
  const again = await importing({ ...entries, three: { url: `${mock.url}4` }, ...config.mcpServers })
  expect(statuses(again)).toEqual({ one: 'present', two: 'present', three: 'skipped', sablegw: 'present' })
  expect(await allowlists()).toEqual(before)
})

test('it fails when nothing can be taken, and a refused key is not mistaken for a login', async () => {
  mock.on.initialize = mock.on.ping = (seen) => seen.send(401)
  const outcome = await home.run(['servers', 'import', write({ mcpServers: { remote: { url: mock.url } } })])
  expect(outcome).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('(HTTP 401). Mend its headers'),
  })
  expect(await allowlists()).toEqual({})
})

test('a file that holds no servers is a failure, not wrong usage', async () => {
  const outcome = await home.run(['servers', 'import', write({})])
  expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining('has no servers') })
})

test('the first login fills an allowlist, unless the operator has set it; a later one never does', async () => {
  const hosted = await startProtectedServer()
  onTestFinished(hosted.stop)
  const entries = { work: { url: hosted.url }, personal: { url: hosted.url } }
  expect(statuses(await importing(entries))).toEqual({ work: 'needs_login', personal: 'needs_login' })
  expect(await allowlists()).toEqual({ work: [], personal: [] })
  await home.ok(['servers', 'edit', 'work', '--tools', 'whoami'])
  await Promise.all([logIn(home, 'work'), logIn(home, 'personal')])
  hosted.mcp.tools.push(tool('new'))
  expect((await logIn(home, 'personal')).code).toBe(0)
  expect(await allowlists()).toEqual({ work: ['whoami'], personal: ['whoami', 'other'] })
})

test.each([
  ['claude_desktop_config.json', 'mcpServers', '"connect"'],
  ['.cursor/mcp.json', 'mcpServers', '${env:SABLE_API_KEY}'],
  ['.vscode/mcp.json', 'servers', '${input:sable-api-key}'],
])(
  'the replacement for %s is in its own dialect, and a relative command starts in its project',
  async (name, member, mark) => {
    writeFileSync(join(home.folder, 'server.mjs'), `await import(${JSON.stringify(SCRIPTED)})`)
    const file = write({ [member]: { local: { command: process.execPath, args: ['server.mjs'] } } }, name)
    const { stdout } = await home.ok(['servers', 'import', file, '--unconfined'], { cwd: dirname(SCRIPTED) })
    expect(JSON.stringify(JSON.parse(stdout)[member].sablegw)).toContain(mark)
  },
)
