import { existsSync, lstatSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import { CLIENTS } from '../../src/admin/import/client-config.ts'
import { readClientFile } from '../../src/admin/import/client-file.ts'
import { planner } from '../../src/admin/import/plan.ts'
import { listKeys } from '../../src/admin/keys/operations.ts'
import { allHistories } from '../../src/admin/setup/history.ts'
import { planSetup } from '../../src/admin/setup/plan.ts'
import { runSetup } from '../../src/admin/setup/setup.ts'
import { undoFile } from '../../src/admin/setup/undo.ts'
import { openHome, storedBytes } from '../support/home.ts'
import { startUpstream } from '../support/upstream.ts'
import { CLIENT_VARIABLES, TempUser, writeUnder } from './user.ts'

let mock: Awaited<ReturnType<typeof startUpstream>>
beforeEach(async () => {
  mock = await startUpstream()
})
afterEach(() => mock.stop())

const SECRET = 'a-secret-in-the-file'
const remote = (suffix = '') => ({ url: mock.url + suffix, headers: { Authorization: `Bearer ${SECRET}` } })

/** Runs setup in this process, for a user with these files. */
async function userWith(files: Record<string, object | string>) {
  const user = mkdtempSync(join(tmpdir(), 'sablegw-test-'))
  for (const name of CLIENT_VARIABLES) vi.stubEnv(name, undefined)
  vi.stubEnv('HOME', user)
  const write = (name: string, content: object | string) =>
    writeUnder(
      user,
      name,
      (typeof content === 'string' ? content : JSON.stringify(content, null, 2)).replaceAll('~', user),
    )
  for (const [name, content] of Object.entries(files)) write(name, content)
  const admin = { store: await openHome(join(user, '.sablegw')), actor: 'cli:test', isLocal: true }
  onTestFinished(async () => {
    await admin.store.close()
    rmSync(user, { recursive: true })
  })
  return {
    user,
    write,
    text: (name: string) => readFileSync(join(user, name), 'utf8'),
    content: (name: string) => readClientFile(join(user, name)).content,
    async setup(check = async () => undefined) {
      const { files, rows } = await planSetup(admin.store, CLIENTS, await planner(admin.store.home, admin.store, false))
      await runSetup(admin, files, { url: 'http://127.0.0.1:1/v1/mcp', unconfined: true, check, onProgress() {} })
      return rows.map(({ entry, status, detail }) => `${entry} ${status}${status === 'moved' ? '' : `: ${detail}`}`)
    },
    async undo() {
      for (const history of await allHistories(admin.store)) await undoFile(admin, history)
    },
    /** Each working key's servers, denied tools after "-" and gated ones after "?". */
    async keys() {
      const { data } = await listKeys(admin, { status: 'active' })
      const access = (key) => [
        ...key.server_names,
        ...key.denied_tools.map((tool) => `-${tool}`),
        ...key.require_approval_for.map((tool) => `?${tool}`),
      ]
      return Object.fromEntries(data.map((key) => [key.name, access(key).join(' ')]))
    },
  }
}

test('each of the nine clients gets a key for its own servers, loses its secrets, and gets every byte back', async () => {
  const files = {
    '.claude.json': { mcpServers: { a: remote() }, theme: 'dark' },
    '.claude.json.backup': { mcpServers: { a: remote() } },
    '.config/Claude/claude_desktop_config.json': { mcpServers: { a: remote() } },
    '.cursor/mcp.json': { mcpServers: { a: remote('2') } },
    '.config/Code/User/mcp.json': `\ufeff// mine\r\n{"servers": {"a": ${JSON.stringify(remote())},},}`,
    '.codex/config.toml': `[mcp_servers.a]\nurl = "${mock.url}"\nhttp_headers.Authorization = "Bearer ${SECRET}"\ndisabled_tools = ["add"]`,
    '.gemini/settings.json': { mcpServers: { a: { ...remote(), includeTools: ['add'] } } },
    '.config/zed/settings.json': { context_servers: { a: remote(), extension: { settings: {} } } },
    '.config/opencode/opencode.jsonc': { mcp: { a: remote() }, permission: { a_add: 'ask' } },
    '.codeium/windsurf/mcp_config.json': { mcpServers: { b: remote('3') } },
  }
  const site = await userWith(files)
  const texts = () => Object.keys(files).map(site.text)
  const before = texts()
  expect((await site.setup()).filter((row) => !row.endsWith('moved'))).toEqual([
    'extension stays: It has neither a command nor a URL.',
  ])
  expect(await site.keys()).toEqual({
    'claude-code': 'a',
    'claude-desktop': 'a',
    cursor: 'a-cursor',
    vscode: 'a',
    codex: 'a -a/add',
    gemini: 'a -a/echo -a/secret',
    zed: 'a',
    opencode: 'a ?a/add',
    windsurf: 'b',
  })
  const after = texts()
  expect(new Set(after.join().match(/sk-sable_[\w-]+/g)).size).toBe(9)
  expect(after.join() + storedBytes(join(site.user, '.sablegw')).toString('latin1')).not.toContain(SECRET)
  expect(statSync(join(site.user, '.claude.json')).mode & 0o777).toBe(0o600)

  await site.setup()
  expect(texts()).toEqual(after)
  await site.undo()
  expect([texts(), await site.keys()]).toEqual([before, {}])
})

test("a project's servers and rules stay that project's, over several runs", async () => {
  const site = await userWith({
    '.claude.json': {
      mcpServers: { all: remote(), db: remote('2') },
      projects: {
        '~/one': { mcpServers: { db: remote('3') } },
        '~/two': { disabledMcpServers: ['db'] },
        '~/three': {},
        '~/plain': {},
      },
    },
    '.claude/settings.json': { permissions: { ask: ['mcp__all__add'] } },
    'three/.claude/settings.json': { permissions: { deny: ['mcp__db__secret'] } },
  })
  await site.setup()
  const first = {
    'claude-code': 'all db ?all/add',
    'claude-code-one': 'all db-one ?all/add',
    'claude-code-two': 'all ?all/add',
    'claude-code-three': 'all db -db/secret ?all/add',
  }
  expect(await site.keys()).toEqual(first)

  const state = site.content('.claude.json')
  state.mcpServers.late = remote('4')
  state.projects[join(site.user, 'plain')].mcpServers = { own: remote('5') }
  site.write('.claude.json', state)
  await site.setup()
  expect(await site.keys()).toMatchObject({
    'claude-code': 'all db late ?all/add',
    'claude-code-two': 'all late ?all/add',
    'claude-code-plain': 'all db late own ?all/add',
  })
})

test('an entry stays if it fails through the gateway, hides one that stays, or has rules in a project of a client with one key', async () => {
  const site = await userWith({
    '.claude.json': {
      mcpServers: { db: { ...remote(), sandboxEnabled: true } },
      projects: { '~/one': { mcpServers: { db: remote('2') } } },
    },
    '.cursor/mcp.json': { mcpServers: { bad: remote('3'), good: remote('4') } },
    '.gemini/settings.json': { mcpServers: { db: remote('5') } },
    '.gemini/trustedFolders.json': { '~/one': 'TRUST_FOLDER' },
    'one/.gemini/settings.json': { tools: { exclude: ['add'] } },
    '.config/zed/settings.json': '{ broken',
  })
  const check = vi.fn().mockResolvedValueOnce('Refused.')
  expect((await site.setup(check)).join('\n')).toMatch(
    /sandboxEnabled.*\n.*hides another.*\nbad stays.*Refused.\ngood moved\n.*rules of its own.*\nnull stays.*not valid JSON/,
  )
  expect(await site.keys()).toEqual({ cursor: 'good' })
  expect(Object.keys(site.content('.cursor/mcp.json').mcpServers)).toEqual(['sablegw', 'bad'])
})

test('a run that is stopped touches no file, and the next leaves one working key', async () => {
  const site = await userWith({ 'dotfiles/mcp.json': { mcpServers: { a: remote() } } })
  mkdirSync(join(site.user, '.cursor'))
  symlinkSync('../dotfiles/mcp.json', join(site.user, '.cursor/mcp.json'))
  const before = site.text('.cursor/mcp.json')
  await expect(site.setup(() => Promise.reject(new Error('stopped')))).rejects.toThrow('stopped')
  expect(site.text('.cursor/mcp.json')).toBe(before)
  expect(await site.setup()).toEqual(['a moved'])
  expect(await site.keys()).toEqual({ cursor: 'a' })
  expect(lstatSync(join(site.user, '.cursor/mcp.json')).isSymbolicLink()).toBe(true)
})

test('what a client saves during the move, or after it, outlives the move and its undoing', async () => {
  const name = '.codex/config.toml'
  const site = await userWith({ [name]: `[mcp_servers.a]\nurl = "${mock.url}"\ntool_timeout_sec = 1.5\n` })
  const original = site.content(name)
  await site.setup(async () => void site.write(name, `during = 1\n${site.text(name)}`))
  site.write(name, `after = 2 # mine\n${site.text(name)}`)
  await site.undo()
  expect(site.content(name)).toEqual({ ...original, during: 1, after: 2 })
  expect(site.text(name)).toContain('# mine')
})

test('from the command line: a plan, a move that a client can use, a call, the status, and back', async () => {
  const home = new TempUser()
  onTestFinished(() => home.remove())
  home.write('.cursor/mcp.json', { mcpServers: { a: { ...remote(), disabledTools: ['secret'] } } })
  const before = home.read('.cursor/mcp.json')
  expect((await home.ok(['setup', '--dry-run'])).stdout).toMatch(/a +move +Connects to/)
  expect([existsSync(home.path), mock.seen]).toEqual([false, []])
  expect(await home.run(['setup'])).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') })

  await home.serve()
  await home.ok(['setup', '--yes', '--client', 'cursor'])
  const { url, headers } = JSON.parse(home.read('.cursor/mcp.json')).mcpServers.sablegw
  const listed = await fetch(url, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json', accept: 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' }),
  })
  expect((await listed.text()).match(/a__\w+/g)).toEqual(['a__echo', 'a__add'])

  const call = (tool: string) =>
    home.run(['call', 'a', tool, '--key', 'cursor', '--args', '{"n": 12345678901234567890}'])
  expect(await call('echo')).toMatchObject({ code: 0, stderr: expect.stringContaining('Receipt mcp_') })
  expect(await call('secret')).toMatchObject({ code: 1, stdout: '', stderr: expect.stringMatching(/^policy_denied: /) })
  expect(await home.json(['status'])).toMatchObject({ running: true, last_day: { calls: 1, refusals: 1 } })
  await home.ok(['setup', '--undo'])
  expect(home.read('.cursor/mcp.json')).toBe(before)
}, 30_000)
