// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the clients' own placeholders
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect, test, vi } from 'vitest'
import { readClientConfig } from '../../src/admin/import/client-config.ts'
import { readEntry } from '../../src/admin/import/read-entry.ts'

const folder = mkdtempSync(join(tmpdir(), 'sablegw-test-'))
afterAll(() => rmSync(folder, { recursive: true }))
vi.stubEnv('SET', 'value$&')
vi.stubEnv('SABLE_INPUT_API_KEY', 'typed')

function read(file: string, content: object | string) {
  const config = readClientConfig(
    join(folder, file),
    Buffer.from(typeof content === 'string' ? content : JSON.stringify(content)),
  )
  return { client: config.client, targets: config.entries.map((entry) => readEntry(entry, config.inputs)) }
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
  ['', /no servers/],
  ['[]', /no servers/],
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
  [{ command: 'node', disabled: true }, 'disabled'],
  [{ command: 'node', args: 'a.js' }, 'Invalid args'],
  [{ command: 'node', envFile: 'absent' }, 'ENOENT'],
  [{ type: 'sse', url: 'http://127.0.0.1:1/sse' }, 'SSE'],
  [{ url: 'http://127.0.0.1:1/', headersHelper: 'node' }, 'helper'],
  [{}, 'neither'],
  [null, 'must be an object'],
])('%j cannot be taken', (entry, cause) => {
  expect(() => readOne(entry)).toThrow(cause)
})
