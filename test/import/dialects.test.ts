// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the clients' own placeholders
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, test, vi } from 'vitest'
import { readClientConfig } from '../../src/admin/import/client-config.ts'
import { parseClientFile } from '../../src/admin/import/client-file.ts'
import { readEntry } from '../../src/admin/import/read-entry.ts'
import { CLIENT_VARIABLES } from './user.ts'

const folder = mkdtempSync(join(tmpdir(), 'sablegw-test-'))
afterAll(() => rmSync(folder, { recursive: true }))
for (const name of CLIENT_VARIABLES) vi.stubEnv(name, undefined)
vi.stubEnv('HOME', join(folder, 'user'))
vi.stubEnv('SET', 'value$&')
vi.stubEnv('SABLE_INPUT_API_KEY', 'typed')

const parse = (file: string, content: object | string) =>
  readClientConfig(
    parseClientFile(join(folder, file), Buffer.from(typeof content === 'string' ? content : JSON.stringify(content))),
  )

function read(file: string, content: object | string) {
  const config = parse(file, content)
  return { client: config.client.name, targets: config.entries.map((entry) => readEntry(entry, config.client)) }
}
const readOne = (entry: unknown) => read('.mcp.json', { mcpServers: { entry } }).targets[0]
const servers = { one: { command: 'node', args: ['a.js'] } }

test.each([
  ['claude_desktop_config.json', { mcpServers: servers }, 'claude-desktop'],
  ['.mcp.json', { mcpServers: servers }, 'claude-code'],
  ['elsewhere/.claude.json', { projects: { [folder]: { mcpServers: servers }, '/other': {} } }, 'claude-code'],
  ['.cursor/mcp.json', { mcpServers: servers }, 'cursor'],
  ['.vscode/mcp.json', { servers }, 'vscode'],
  ['.vscode/settings.json', { mcp: { servers } }, 'vscode'],
  ['a.code-workspace', { settings: { mcp: { servers } } }, 'vscode'],
  ['.codex/config.toml', '[mcp_servers.one]\r\ncommand = "node"\r\nargs = ["a.js"]', 'codex'],
  ['.gemini/settings.json', { mcpServers: servers, mcp: { excluded: [] } }, 'gemini'],
  ['.zed/settings.json', { context_servers: servers }, 'zed'],
  ['settings.json', { context_servers: { one: { command: { path: 'node', args: ['a.js'] } } } }, 'zed'],
  ['opencode.json', { mcp: { one: { type: 'local', command: ['node', 'a.js'] } } }, 'opencode'],
  ['mcp_config.json', { mcpServers: servers }, 'windsurf'],
  ['.mcp.json', servers, 'claude-code'],
])('%s gives its servers, which run in their project', (file, content, client) => {
  expect(read(file, content)).toEqual({ client, targets: [{ command: ['node', 'a.js'], cwd: folder, env: {} }] })
})

test('comments, trailing commas, a byte order mark and CRLF change nothing', () => {
  const text =
    '\ufeff// mine\r\n{\r\n\t"mcpServers": { /* a */ "one": {"command": "node", "args": ["a.js",],},\r\n\r\n},}\r\n'
  expect(read('.mcp.json', text)).toEqual(read('.mcp.json', { mcpServers: servers }))
})

test.each([
  ['{\n"mcpServers": {"a": {"env": {"KEY": hunter2}}}}', /invalid symbol on line 2\.$/],
  ['{\0"\0', /save it as UTF-8/],
])('%j is refused with its cause', (text, cause) => {
  expect(() => read('.mcp.json', text)).toThrow(cause)
})

test('placeholders are filled in', () => {
  const args = [
    '${SET}',
    '${env:SET}',
    '${UNSET:-a:b}',
    '${UNSET:-}',
    '${workspaceFolder}${/}x',
    '${userHome}',
    '$SET',
    8,
  ]
  const inputs = [{ id: 'port', default: '80' }]
  const env = { KEY: '${input:api-key}', PORT: '${input:port}', GONE: null }
  expect(read('.vscode/mcp.json', { inputs, servers: { one: { command: 'node', args, env } } }).targets[0]).toEqual({
    command: ['node', 'value$&', 'value$&', 'a:b', '', join(folder, 'x'), homedir(), '$SET', '8'],
    env: { KEY: 'typed', PORT: '80' },
    cwd: folder,
  })
})

test("an argument that names one of the program's own variables is left for the program", () => {
  expect(readOne({ command: 'node', args: ['Auth:${OWN}'], env: { OWN: 'x' } }).command).toEqual([
    'node',
    'Auth:${OWN}',
  ])
})

test('a command line in one string is split, and an envFile is read beneath env', () => {
  writeFileSync(join(folder, '.env'), '\ufeffA="from file"\r\n# note\r\nB=old\r\n')
  expect(readOne({ command: 'node a.js  b', envFile: '.env', env: { B: 'new' } })).toMatchObject({
    command: ['node', 'a.js', 'b'],
    env: { A: 'from file', B: 'new' },
  })
})

test.each([
  [{ command: 'node', env: { A: '${UNSET}' } }, 'UNSET is not set'],
  [{ command: 'node', args: ['${input:other}'] }, 'SABLE_INPUT_OTHER is not set'],
  [{ command: 'node', args: ['${command:pick}'] }, 'placeholder'],
  [{ command: 'node', args: 'a.js' }, 'Invalid args'],
  [{ command: 'node', envFile: 'absent' }, 'ENOENT'],
  [{ type: 'ws', url: 'http://127.0.0.1:1/' }, 'type'],
  [{ url: 'http://127.0.0.1:1/', headersHelper: 'node' }, 'helper'],
  [{}, 'neither'],
  [null, 'must be an object'],
])('%j cannot be taken', (entry, cause) => {
  expect(() => readOne(entry)).toThrow(cause)
})

test.each(['', '[]', '{"theme": {"mode": "dark"}}'])('%j has no servers', (text) => {
  expect(parse('.mcp.json', text).entries).toEqual([])
})

test('faulty TOML is refused by its line, which is not quoted', () => {
  expect(() => read('config.toml', 'a = 1\nkey = hunter2')).toThrow(/is not valid TOML on line 2\.$/)
})

const url = 'http://127.0.0.1:1/mcp'
test.each([
  ['config.toml', `[mcp_servers.a]\nurl = "${url}"\nbearer_token_env_var = "SET"\ntool_timeout_sec = 90`],
  [
    'settings.json',
    { mcpServers: { a: { httpUrl: url, headers: { Authorization: 'Bearer $SET' }, timeout: 90_000 } } },
  ],
  ['settings.json', { context_servers: { a: { url, headers: { Authorization: 'Bearer value$&' }, timeout: 90 } } }],
  ['opencode.json', { mcp: { a: { url, headers: { Authorization: 'Bearer {env:SET}' }, tool_timeout_sec: 90 } } }],
])('%s gives a URL, its token and its timeout in its own words', (file, content) => {
  expect(read(file, content).targets).toEqual([
    { url, headers: { Authorization: 'Bearer value$&' }, timeout_ms: 90_000 },
  ])
})

test('Codex has no placeholders', () => {
  const [target] = read('config.toml', '[mcp_servers.a]\ncommand = "sh"\nargs = ["${SET}"]\nenv_vars = ["SET"]').targets
  expect(target).toMatchObject({ command: ['sh', '${SET}'], env: { SET: 'value$&' } })
})

test.each([
  ['user/.cursor/mcp.json', { args: ['${workspaceFolder}'] }],
  ['user/.cursor/mcp.json', { cwd: '.' }],
  ['user/.claude.json', { args: ['.'] }],
  ['user/.claude.json', { args: ['--root=./src'] }],
  ['user/.claude.json', { env: { ROOT: '${CLAUDE_PROJECT_DIR}' } }],
  ['user/.gemini/settings.json', { args: ['$PWD'] }],
  ['user/.config/Code/User/mcp.json', { args: ['${workspaceFolder}/data'] }],
])('in %s, which is for all projects, %j names no folder', (file, fields) => {
  expect(() => read(file, { mcpServers: { one: { command: 'node', ...fields } } })).toThrow('whichever project is open')
})

test('a command of a user-wide file does not start in the home folder', () => {
  expect(read('user/.cursor/mcp.json', { mcpServers: servers }).targets[0].cwd).toBe(
    join(homedir(), '.local/share/sablegw/servers'),
  )
})
