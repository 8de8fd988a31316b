import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { expect, onTestFinished, test, vi } from 'vitest'
import { revokeKey, rotateKey } from '../../src/admin/keys/operations.ts'
import { addPerson } from '../../src/admin/people/operations.ts'
import { setAccount } from '../../src/admin/servers/accounts.ts'
import { showServer } from '../../src/admin/servers/show.ts'
import { testServer } from '../../src/admin/servers/test.ts'
import { forgetListings } from '../../src/gateway/listings/record.ts'
import { MINUTE_MS } from '../../src/policy/periods.ts'
import { skipAhead } from '../gateway/fixture.ts'
import { text, tool } from '../support/upstream.ts'
import { until } from '../support/wait.ts'
import { listen, OWN_TOOLS, offering, requestsOf, startSite } from './site.ts'

test('a listing comes from the record, so a server that is down or hangs hides and holds up nothing', async () => {
  const { addMock, listed, newKey, callerOf } = await startSite()
  const [down, hanging] = [await addMock('down', ['a']), await addMock('hanging', ['b'])]
  down.stop()
  hanging.on.initialize = () => {}
  const expected = ['down__a', 'hanging__b', ...OWN_TOOLS]
  expect([await listed(callerOf((await newKey()).secret)), hanging.seen]).toEqual([expected, []])
  skipAhead(2 * MINUTE_MS)
  expect(await listed()).toEqual(expected)
})

test('a server with nothing on record that does not answer is left out, and says why', async () => {
  const site = await startSite()
  const [down] = [await site.addMock('down'), await site.addMock('well', ['echo'])]
  await forgetListings(site.store, await site.store.servers.byId(down.id))
  down.stop()
  expect(await site.listed()).toEqual(['well__echo', ...OWN_TOOLS])
  await until(async () => expect((await site.run(showServer, { id: 'down' })).health.problem).toMatch(/refused/))
})

test('a listing for other capabilities is fetched once, for all keys', async () => {
  const { addMock, connect, listed, newKey } = await startSite()
  const mock = await addMock('mock', ['echo'])
  mock.on['tools/list'] = (seen) => {
    const { capabilities } = requestsOf(mock, 'initialize').at(-1).message.params
    seen.reply({ tools: [tool('echo'), ...Object.keys(capabilities).map((name) => tool(name))] })
  }
  const keys = [await newKey(), await newKey(), await newKey()]
  const lists = await Promise.all(keys.map(async ({ secret }) => listed(await connect({ sampling: {} }, secret))))
  expect(lists).toEqual(keys.map(() => ['mock__echo', 'mock__sampling', ...OWN_TOOLS]))
  expect([await listed(), requestsOf(mock, 'tools/list').length]).toEqual([['mock__echo', ...OWN_TOOLS], 1])
})

test('a listing that has grown old is refreshed behind the scenes, and those who listen are told', async () => {
  const { addMock, caller, listed } = await startSite()
  const mock = await addMock('mock', ['echo'])
  const next = await listen(caller)
  mock.tools.push(tool('new'))
  skipAhead(2 * MINUTE_MS)
  expect((await next()).method).toBe('notifications/tools/list_changed')
  expect(await listed()).toContain('mock__new')
})

test('a change within a session shows in that session alone', async () => {
  const { addMock, connect, listed } = await startSite()
  const mock = await addMock('mock', ['unlock'])
  const [client, other] = [await connect(), await connect()]
  const next = await listen(client)
  mock.on['tools/call'] = (call) => {
    const isUnlocked = ({ headers }) => headers['mcp-session-id'] === call.headers['mcp-session-id']
    mock.on['tools/list'] = (seen) => seen.reply({ tools: [tool(isUnlocked(seen) ? 'unlocked' : 'unlock')] })
    call.event({ method: 'notifications/tools/list_changed' }).reply(text('done'))
  }
  await client.call('mock__unlock')
  expect((await listed(client))[0]).toBe('mock__unlocked')
  expect((await next()).method).toBe('notifications/tools/list_changed')
  await until(() => expect(mock.seen.some(({ method }) => method === 'DELETE')).toBe(true))
  expect((await listed(other))[0]).toBe('mock__unlock')
})

test.each([
  ['revoked', revokeKey],
  ['rotated', rotateKey],
])('a listening client hears of a new server, until its key is %s', async (_name, operation) => {
  const { run, agent, caller, addMock } = await startSite()
  const next = await listen(caller)
  await addMock('mock')
  expect((await next()).method).toBe('notifications/tools/list_changed')
  await run(operation, { id: agent.id })
  expect(await next()).toBeUndefined()
})

test('items that the official client would reject are adapted or left out, and the rest are untouched', async () => {
  const site = await startSite()
  const fine = { ...tool('fine'), outputSchema: { type: 'object', properties: { n: { type: 'number' } } } }
  const tools = [
    fine,
    { name: 'bare' },
    { name: 'loose', description: null, inputSchema: { properties: { any: true }, required: null } },
    { ...tool('array'), outputSchema: { type: 'array' } },
    { ...tool('dangling'), outputSchema: { type: 'object', properties: { a: { $ref: '#/$defs/none' } } } },
    { ...tool('hinted'), annotations: { readOnlyHint: 'yes' } },
    tool('line\nbreak'),
    tool('fine', 'A twin'),
    'nonsense',
  ]
  const lists = {
    'tools/list': { tools },
    'tools/call': { content: [], structuredContent: [1, 2] },
    'prompts/list': { prompts: [{ name: 'p', arguments: null }, {}] },
    'resources/list': { resources: [{ uri: 'note:1', size: 'big' }] },
  }
  const { id } = await site.addMock('s', [], {}, offering({ prompts: {}, resources: {} }, lists))
  const client = new Client({ name: 'test', version: '1' })
  const requestInit = { headers: { authorization: `Bearer ${site.key}` } }
  await client.connect(new StreamableHTTPClientTransport(new URL(site.url), { requestInit }))
  onTestFinished(() => client.close())

  expect((await client.listTools()).tools.slice(0, -OWN_TOOLS.length)).toEqual([
    { ...fine, name: 's__fine' },
    { name: 's__bare', inputSchema: { type: 'object' } },
    { name: 's__loose', inputSchema: { type: 'object', properties: { any: {} } } },
    ...['array', 'dangling', 'hinted'].map((name) => ({ ...tool(name), name: `s__${name}` })),
  ])
  expect((await client.callTool({ name: 's__array' })).structuredContent).toEqual({ result: [1, 2] })
  expect((await client.listPrompts()).prompts).toEqual([{ name: 's__p' }])
  expect((await client.listResources()).resources).toEqual([{ uri: 'sablegw://s/note:1', name: 'note:1' }])
  const { tool_notes: notes } = await site.run(showServer, { id })
  expect(notes.map((note) => note.tool)).toEqual([
    'bare',
    'loose',
    'array',
    'dangling',
    'hinted',
    'line\nbreak',
    'fine',
  ])
})

test("a server's broken prompts do not hide its tools, and its instructions reach those who may use it", async () => {
  const { addMock, connect, listed, newKey } = await startSite()
  await addMock('mock', ['echo'], {}, (mock) => {
    offering({ prompts: {} }, {}, { instructions: 'Echo twice.' })(mock)
    mock.on['prompts/list'] = (seen) => seen.send(500)
  })
  expect(await listed()).toContain('mock__echo')
  expect((await connect()).opening.instructions).toMatch(/"mock".*Echo twice\./s)
  const { secret } = await newKey({ allowed_tools: [] })
  expect((await connect({}, secret)).opening.instructions).toBeUndefined()
})

test('a store that fails gives an error, and never an empty listing', async () => {
  const site = await startSite()
  await site.addMock('mock')
  const spy = vi.spyOn(site.store, 'documents').mockImplementation(() => {
    throw new Error('disk I/O error')
  })
  expect((await site.caller.request('tools/list')).code).toBe('ledger_unavailable')
  spy.mockRestore()
  expect(site.faults.splice(0)).toHaveLength(1)
})

test("on a per-person server, no one is listed or finds what another's account has", async () => {
  const { run, addMock, newKey, callerOf, listed } = await startSite()
  const mock = await addMock('mail', ['shared'], { auth_header: 'Bearer of-the-operator', per_person: true })
  mock.on['tools/list'] = (seen) => seen.reply({ tools: [tool(`inbox_${seen.headers.authorization.slice(-3)}`)] })
  const secrets = []
  for (const person of ['ann', 'bob', 'eve']) {
    await run(addPerson, { name: person, role: 'member' })
    if (person !== 'eve') await run(setAccount, { id: 'mail', person, auth_header: `Bearer token-${person}` })
    secrets.push((await newKey({ owner: person })).secret)
  }
  const lists = []
  for (const secret of secrets) lists.push((await listed(callerOf(secret))).slice(0, -OWN_TOOLS.length))
  expect(lists).toEqual([['mail__inbox_ann'], ['mail__inbox_bob'], []])
  const { json } = await callerOf(secrets[1], '/search').call('sable_search_tools', { query: 'inbox ann' })
  expect(json.result.structuredContent.tools).toMatchObject([{ name: 'mail__inbox_bob' }])
})

test('one key that invents capabilities costs few fetches, and takes nothing from another', async () => {
  const { addMock, connect, listed, newKey } = await startSite()
  const mock = await addMock('mock', ['echo'])
  for (let number = 0; number < 12; number++) await connect({ experimental: { [number]: {} } })
  expect(requestsOf(mock, 'tools/list')).toHaveLength(8)
  mock.tools = [tool('sample')]
  expect((await listed(await connect({ sampling: {} }, (await newKey()).secret)))[0]).toBe('mock__sample')
})

test("the listings of a server that keeps changing do not outdate each other, but the operator's test does", async () => {
  const { addMock, connect, listed, run } = await startSite()
  const mock = await addMock('mock')
  mock.on['tools/list'] = (seen) => seen.reply({ tools: [tool(`at-${requestsOf(mock, 'tools/list').length}`)] })
  const [first, second] = [await connect({ sampling: {} }), await connect({ roots: {} })]
  skipAhead(10_000)
  expect([(await listed(first))[0], (await listed(second))[0]]).toEqual(['mock__at-1', 'mock__at-2'])
  await run(testServer, { id: 'mock' })
  expect((await listed(first))[0]).toBe('mock__at-4')
})
