import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Ajv } from 'ajv'
import { expect, onTestFinished, test, vi } from 'vitest'
import { parse } from 'yaml'
import { listReceipts } from '../../src/admin/ledger/receipts.ts'
import { saveNewServer } from '../../src/admin/servers/add.ts'
import { saveServerEdit } from '../../src/admin/servers/edit.ts'
import { applyConfig, diffConfig } from '../../src/cli/config/apply.ts'
import { readConfigFile } from '../../src/cli/config/file.ts'
import { configSchema } from '../../src/cli/config/schema.ts'
import { exportedYaml, storedSetUp } from '../../src/cli/config/stored.ts'
import { TempHome } from '../support/cli.ts'
import { openHome } from '../support/home.ts'
import { startUpstream } from '../support/upstream.ts'

vi.stubEnv('TOKEN', 'a-secret-from-the-shell')

const SAMPLE = `servers:
  issues:
    url: http://127.0.0.1:1/mcp?view=all
    allow-private: true
    auth-header-env: TOKEN
    tools: ["@read-only", close]
    timeout: 60s
    pin: false
    price: 0.010
    tool-price: [close=0.5]
  files: {command: [node, server.js, 007], all-tools: true, approve: ["@destructive"], unconfined: true}
policies:
  readers:
    tools: ["issues/*"]
    resources: ["file:///a,b/*"]
    arg-max: search.limit=10
    flow: deny
mandates:
  team: {budget: [20/month, 2/day], expires: 30d}
people:
  auditor: {role: auditor, email: Audit@example.org}
  member: {role: member, policy: readers, budget: 1}
keys:
  coder: {policy: readers, budget: 2/day, mandate: team, servers: [files, issues]}
  own: {deny: files/rm, owner: member, rate: 5}
  plain:
`

async function site() {
  const folder = mkdtempSync(join(tmpdir(), 'sablegw-test-'))
  const admin = { store: await openHome(join(folder, 'home')), actor: 'cli:test', isLocal: true }
  onTestFinished(async () => {
    await admin.store.close()
    rmSync(folder, { recursive: true })
  })
  const file = (text: string | Buffer) => {
    writeFileSync(join(folder, 'c.yaml'), text)
    return readConfigFile(join(folder, 'c.yaml'))
  }
  return {
    admin,
    apply: async (text: string, prune = false) => applyConfig(admin, file(text), { prune }),
    diff: (text: string | Buffer) => diffConfig(admin, file(text), false),
    exported: async () => exportedYaml(await storedSetUp(admin)),
    actions: async () => (await listReceipts(admin, { kind: 'admin' })).data.map(({ action }) => action),
    target: async (name: string) => admin.store.servers.target((await admin.store.servers.resolve(name)).id),
  }
}

test('applying again changes and records nothing, however the file was saved, and its export rebuilds it', async () => {
  const { apply, diff, exported, actions } = await site()
  const { changes, keys } = await apply(SAMPLE)
  expect(keys).toEqual(['coder', 'own', 'plain'].map((name) => ({ name, key: expect.stringMatching(/^sk-sable_/) })))
  const recorded = await actions()
  expect([changes.length, recorded.length]).toEqual([9, 9])
  expect(await apply(SAMPLE, true)).toMatchObject({ changes: [], keys: [] })
  const windows = `\ufeff${SAMPLE.replaceAll('\n', ' \r\n\r\n')}`
  for (const saved of [windows, Buffer.from(windows, 'utf16le'), await exported()])
    expect(await diff(saved)).toEqual([])
  expect(await actions()).toEqual(recorded)

  const text = await exported()
  expect(text).not.toContain('a-secret')
  expect(parse(text)).toMatchObject({
    servers: { files: { command: [expect.any(String), 'server.js', '007'] } },
    policies: { readers: { resources: ['file:///a,b/*'] } },
  })
  const other = await site()
  await other.apply(text)
  expect(parse(await other.exported())).toEqual(parse(text))
  const isValid = new Ajv().compile(configSchema())
  expect([SAMPLE, text, 'keys: {a: {budgte: 1}}'].map((yaml) => isValid(parse(yaml)))).toEqual([true, true, false])
})

test('a dropped field goes back to its default, while a secret, a disabling and what the file lacks are kept', async () => {
  const { admin, apply, diff, exported, target } = await site()
  await apply(SAMPLE)
  await saveServerEdit(admin, { id: 'issues', enabled: false })
  const edited = SAMPLE.replace(/ *(auth-header-env|tool-price|plain):.*\n/g, '').replace(
    'policy: readers, budget: 2/day',
    'tools: [a]',
  )
  const expected = [
    { action: 'change', name: 'issues', fields: [{ field: 'tool-price', from: ['close=0.50'], to: null }] },
    { action: 'change', name: 'coder', fields: ['budget', 'policy', 'tools'].map((field) => ({ field })) },
  ]
  expect(await diff(edited)).toMatchObject([...expected, { action: 'remove', name: 'plain' }])
  expect((await apply(edited)).changes).toMatchObject(expected)
  expect((await target('issues')).headers.authorization).toContain('a-secret')
  expect(parse(await exported())).toMatchObject({ servers: { issues: { enabled: false } }, keys: { plain: {} } })
  expect((await apply(edited, true)).changes).toMatchObject([{ action: 'remove', name: 'plain' }])
  expect(await diff(edited)).toEqual([])
})

test('a credential in a URL or a command is exported as [sealed], and outlives an edit around it', async () => {
  const { admin, apply, exported, target } = await site()
  const url = 'http://127.0.0.1:1/mcp?v=1&api_key=a%2Bsecret'
  await saveNewServer(admin, { name: 'a', url, allow_private: true })
  await saveNewServer(admin, { name: 'b', command: ['node', 'v=1', '--token', 'a-secret'] })
  const text = await exported()
  expect(text).not.toMatch(/a.{1,3}secret/)
  await apply(text.replaceAll('v=1', 'v=2'))
  expect([(await target('a')).url, (await target('b')).args]).toEqual([
    url.replace('v=1', 'v=2'),
    ['v=2', '--token', 'a-secret'],
  ])
  await expect(apply(text.replace(':1/', ':2/'))).rejects.toThrow('no stored credential fits')
})

test("a relative mount starts at the file's folder", async () => {
  const { admin, apply, target } = await site()
  const data = join(admin.store.home.folder, '../data')
  mkdirSync(data)
  await apply('servers: {a: {command: [node], all-tools: true, sandbox: true, mount: ["data:ro"]}}')
  expect((await target('a')).sandbox.mounts).toEqual([{ path: data, read_only: true }])
})

test('an error names its line and changes nothing', async () => {
  const { apply, exported, actions } = await site()
  await apply(SAMPLE)
  const before = [await exported(), await actions()]
  for (const [text, message] of [
    [
      'keys:\n  new:\n  b:\n    rate: 5\n    policy: absent',
      ':5: keys.b: Invalid policy: There is no policy "absent".',
    ],
    ['keys:\n  a:\n    budgte: 1', ':3: keys.a: There is no field "budgte" (did you mean budget?).'],
    ['keys:\n  a:\n    budget: lots', ':3: keys.a: budget takes dollars'],
    ['keys:\n  a:\n    tools:', ':3: keys.a: tools takes a list'],
    ['keys:\n  a:\n  a:', ':3: a is given twice'],
    ['keys:\n  - a', ':1: keys must be a mapping'],
    ['\nkey:', ':2: There is no section "key" (did you mean keys?)'],
    ['keys:\n  plain:\n    mandate: team', ':3: keys.plain: Invalid mandate: it is settled'],
    ['servers:\n  a: {command: [node]}', ':2: servers.a: Say which tools'],
    ['servers:\n  a:\n    all-tools: true\n    url: http://127.0.0.1:1/', ':4: servers.a: Invalid url'],
    ['# nothing', ':1: The file is empty'],
  ]) {
    await expect(apply(text)).rejects.toThrow(`c.yaml${message}`)
  }
  await expect(apply(SAMPLE.replace(/ {2}team:.*\n/, ''), true)).rejects.toThrow(
    'keys.coder names something that the file lacks',
  )
  expect([await exported(), await actions()]).toEqual(before)
})

test('from the command line, diff exits 1 until the file is applied, and serve applies it too', async () => {
  const [home, mock] = [new TempHome(), await startUpstream()]
  onTestFinished(() => Promise.all([home.remove(), mock.stop()]))
  const write = (keys: string) =>
    writeFileSync(
      join(home.folder, 'c.yaml'),
      `servers: {a: {url: "${mock.url}", allow-private: true, tools: echo}}\nkeys: {${keys}}`,
    )
  write('one')
  expect(await home.run(['config', 'diff', 'c.yaml'])).toMatchObject({ code: 1, stdout: '+ servers.a\n+ keys.one\n' })
  expect(await home.json(['config', 'apply', 'c.yaml'])).toEqual({
    changes: [expect.anything(), expect.anything()],
    keys: [{ name: 'one', key: expect.any(String) }],
  })
  write('one, two')
  const served = await home.serve(['--config', 'c.yaml'])
  await home.ok(['config', 'diff', 'c.yaml'])
  expect(served.stderr + served.stdout).not.toContain('sk-sable_')
}, 30_000)
