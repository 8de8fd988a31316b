import { existsSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { change } from '../../src/admin/change.ts'
import { addPerson, removePerson } from '../../src/admin/people/operations.ts'
import { listAccounts, removeAccount, setAccount } from '../../src/admin/servers/accounts.ts'
import { addServer } from '../../src/admin/servers/add.ts'
import { beginLogin, finishLogin } from '../../src/admin/servers/login.ts'
import { showServer } from '../../src/admin/servers/show.ts'
import { startGateway } from '../gateway/fixture.ts'
import { protect } from '../oauth/quirky-authority.ts'
import { RpcCaller } from '../support/rpc.ts'

const SHARED = { auth_header: 'Bearer the-shared-token', headers: { 'x-api-key': 'the-shared-key', 'x-team': 'blue' } }

async function startTeam(server = SHARED) {
  const site = await startGateway({ server: { ...server, per_person: true } })
  async function enrol(name: string, more = {}) {
    const person = await site.run(addPerson, { name, role: 'member', ...more })
    const admin = { store: site.store, actor: name, isLocal: false, person }
    const key = await site.newKey({ owner: name })
    const oneUrl = new RpcCaller(key.url.replace(/\/servers.*/, ''), key.secret)
    return { id: person.id, key, oneUrl, run: (operation, input) => operation(admin, { id: 'demo', ...input }), admin }
  }
  return { site, enrol, ann: await enrol('ann'), bob: await enrol('bob') }
}

test("a call uses its owner's account, and never the server's or another's", async () => {
  const { site, ann, bob } = await startTeam()
  await ann.run(setAccount, { auth_header: 'Bearer token-of-ann-0123' })
  site.upstream.seen.length = 0
  expect(await bob.key.call('echo')).toMatchObject({
    code: 'upstream_auth',
    text: expect.stringContaining('--for bob'),
  })
  expect(await site.agent.call('echo')).toMatchObject({
    code: 'upstream_auth',
    text: expect.stringContaining('--owner'),
  })
  expect(site.upstream.seen).toEqual([])

  await site.run(setAccount, { id: 'demo', person: 'bob', auth_header: 'Bearer token-of-bob-0123' })
  site.upstream.on['tools/call'] = (seen) => seen.reply({ echo: seen.headers.authorization }, { 'set-cookie': 'a=1' })
  for (const { key, oneUrl } of [ann, bob]) {
    expect((await key.call('echo')).json.result.echo).toBe('Bearer [sealed]')
    await oneUrl.call('demo__echo')
  }
  const sent = site.upstream.calls().map(({ headers }) => headers)
  expect(sent.map(({ authorization }) => authorization.slice(16, 19))).toEqual(['ann', 'ann', 'bob', 'bob'])
  expect(sent[2]).toMatchObject({ 'x-team': 'blue' })
  expect([sent[2].cookie, sent[2]['x-api-key']]).toEqual([undefined, undefined])
  expect(sent[1]['mcp-session-id']).not.toBe(sent[3]['mcp-session-id'])
  expect(JSON.stringify(await site.records('admin'))).not.toContain('token-of')
})

test("one person's refused token leaves the server healthy, and an account goes with its person or address", async () => {
  const { site, ann, bob } = await startTeam()
  const show = () => site.run(showServer, { id: 'demo' })
  for (const { run } of [ann, bob]) await run(setAccount, { auth_header: 'Bearer own' })
  void site.upstream.next().then((seen) => seen.send(401))
  expect((await ann.key.call('echo')).text).toContain('Connect the account again')
  await ann.run(removeAccount, {})
  expect((await ann.key.call('echo')).text).toContain('has not connected')
  expect(await show()).toMatchObject({ health: { problem: null }, accounts: [{ person_name: 'bob', kind: 'token' }] })

  await ann.run(setAccount, { auth_header: 'Bearer own' })
  await site.run(removePerson, { id: 'bob' })
  expect((await show()).accounts).toMatchObject([{ person_name: 'ann' }])
  const moved = await site.editServer({ url: site.upstream.url.replace('127.0.0.1', 'localhost') })
  expect([moved.warnings[0], (await show()).accounts]).toEqual([expect.stringContaining("people's own accounts"), []])
})

test('a member manages only their own account, on their own servers, under the names that the operator chose', async () => {
  const { site, ann, enrol } = await startTeam()
  await site.run(addServer, { name: 'other', url: site.upstream.url, allow_private: true })
  const outsider = await enrol('cy', { server_ids: ['other'] })
  const token = { auth_header: 'Bearer own' }
  await expect(ann.run(setAccount, { ...token, person: 'bob' })).rejects.toMatchObject({ code: 'forbidden' })
  await expect(ann.run(removeAccount, { person: 'bob' })).rejects.toMatchObject({ code: 'forbidden' })
  await expect(ann.run(setAccount, { headers: { 'x-team': 'red' } })).rejects.toThrow('only: authorization, x-api-key')
  await expect(ann.run(beginLogin, { assume_pkce: true })).rejects.toMatchObject({ code: 'forbidden' })
  await expect(ann.run(beginLogin, { id: 'other' })).rejects.toMatchObject({ code: 'not_found' })
  await expect(outsider.run(setAccount, token)).rejects.toMatchObject({ code: 'not_found' })
  expect((await listAccounts(ann.admin, { person: 'bob' })).data).toMatchObject([
    { server_name: 'demo', person_name: 'ann' },
  ])
  expect((await listAccounts(outsider.admin, {})).data).toEqual([])
})

test("a person's sandbox folder goes with them, but not with a change that is rolled back", async () => {
  const { site, ann } = await startTeam()
  const folder = join(site.folder, 'sandboxes', site.serverId, `cache-${ann.id}`)
  mkdirSync(folder, { recursive: true })
  const rehearsal = change({ store: site.store, actor: 'test', isLocal: true }, async (changing) => {
    await removePerson(changing, { id: 'ann' })
    throw new Error('rolled back')
  })
  await expect(rehearsal).rejects.toThrow('rolled back')
  expect(existsSync(folder)).toBe(true)
  await site.run(removePerson, { id: 'ann' })
  expect(existsSync(folder)).toBe(false)
})

test('a credential that no account can replace keeps a server from being per person', async () => {
  const { editServer, upstream } = await startGateway()
  await expect(editServer({ url: `${upstream.url}?api_key=a`, per_person: true })).rejects.toThrow(
    'Everyone would share',
  )
})

test('each person has a process of their own, with their own variables, and can set no other', async () => {
  const { site, ann, bob } = await startTeam()
  const script = `require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const result = { protocolVersion: '2025-11-25', capabilities: {}, tools: [], who: process.env.API_TOKEN, pid: process.pid }
    if (JSON.parse(line).id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id: JSON.parse(line).id, result }))
  })`
  const command = { command: [process.execPath, '-e', script], env: { API_TOKEN: 'shared' }, unconfined: true }
  await site.run(addServer, { name: 'local', ...command, per_person: true })
  await expect(ann.run(setAccount, { id: 'local', env: { NODE_OPTIONS: '-r x' } })).rejects.toThrow('only: API_TOKEN')
  const results = []
  for (const { run, key, admin } of [ann, bob]) {
    await run(setAccount, { id: 'local', env: { API_TOKEN: admin.actor } })
    results.push((await site.callerWith(key.secret, 'local').call('who')).json.result)
  }
  expect([results.map(({ who }) => who), results[0].pid === results[1].pid]).toEqual([['ann', 'bob'], false])
})

test('people log in from the API, only whoever began a login can finish it, and each token is refreshed apart', async () => {
  const { site, ann, bob } = await startTeam({})
  const authority = await protect(site.upstream)
  const answers = []
  for (const { run, admin } of [ann, bob]) answers.push(authority.consent((await run(beginLogin, {})).url, admin.actor))
  await expect(finishLogin(bob.admin, answers[0])).rejects.toThrow('begun by someone else')
  expect(await finishLogin(ann.admin, answers[0])).toMatchObject({ works: true, server: null, warnings: [] })
  await expect(finishLogin(ann.admin, answers[0])).rejects.toThrow('finished already')
  await finishLogin(bob.admin, answers[1])
  authority.tokens.clear()
  const called = await Promise.all([ann, bob].map(({ key }) => key.call('echo')))
  expect(called.map(({ json }) => json.result.content[0].text)).toEqual(['ann', 'bob'])
  expect(await site.run(showServer, { id: 'demo' })).toMatchObject({
    has_login: false,
    accounts: [{ kind: 'oauth' }, {}],
  })
})
