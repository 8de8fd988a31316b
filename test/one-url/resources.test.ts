import { expect, test } from 'vitest'
import { modern } from '../gateway/fixture.ts'
import { eventsOf } from '../support/rpc.ts'
import { tool } from '../support/upstream.ts'
import { until } from '../support/wait.ts'
import { listen, offering, requestsOf, startSite } from './site.ts'

const link = (uri: string) => ({ type: 'resource_link', uri, name: 'link' })

/** A server whose every resource reads as its own name. */
const notes =
  (name: string, content = [link('note://linked')]) =>
  (mock) => {
    offering(
      { prompts: {}, resources: { subscribe: true }, completions: {} },
      {
        'tools/call': { content },
        'prompts/list': { prompts: [{ name: 'greet' }] },
        'prompts/get': {
          messages: [{ role: 'user', content: { type: 'resource', resource: { uri: 'note://embedded', text: '' } } }],
        },
        'resources/list': {
          resources: [
            { uri: 'note://same', name: 'same' },
            { uri: `note://${name}`, name },
          ],
        },
        'resources/templates/list': { resourceTemplates: [{ uriTemplate: 'page://{number}', name: 'page' }] },
      },
    )(mock)
    mock.on['resources/read'] = (seen) =>
      seen.reply({ contents: [{ uri: seen.message.params.uri, text: `${name} ${seen.message.params.uri}` }] })
  }
const result = async (caller, method: string, params?: object) => (await caller.request(method, params)).json.result
const read = async (caller, uri: string) => {
  const { json, code } = await caller.request('resources/read', { uri })
  return code ?? json.result.contents[0].text
}

test('every URI that is handed out reads from the server that gave it', async () => {
  const { caller, addMock, records } = await startSite()
  const [, b] = [await addMock('a', ['echo'], {}, notes('a')), await addMock('b', ['echo'], {}, notes('b'))]
  const { resources } = await result(caller, 'resources/list')
  const { uriTemplate } = (await result(caller, 'resources/templates/list')).resourceTemplates[1]
  const uris = [
    ...resources.filter(({ name }) => name === 'same').map(({ uri }) => uri),
    uriTemplate.replace('{number}', '7'),
    (await caller.call('b__echo')).json.result.content[0].uri,
    (await result(caller, 'prompts/get', { name: 'a__greet' })).messages[0].content.resource.uri,
  ]
  expect(await Promise.all(uris.map((uri) => read(caller, uri)))).toEqual([
    'a note://same',
    'b note://same',
    'b page://7',
    'b note://linked',
    'a note://embedded',
  ])
  expect((await result(caller, 'resources/read', { uri: uris[0] })).contents[0].uri).toBe(uris[0])
  expect(await records('mcp_read')).toHaveLength(7)

  await caller.request('completion/complete', { ref: { type: 'ref/resource', uri: uriTemplate } })
  await caller.request('completion/complete', { ref: { type: 'ref/prompt', name: 'b__greet' } })
  expect(requestsOf(b, 'completion/complete').map(({ message }) => message.params.ref)).toMatchObject([
    { uri: 'page://{number}' },
    { name: 'greet' },
  ])
  await caller.call('b__echo', { links: [uris[1], uris[0]] })
  expect(b.calls().at(-1).message.params.arguments.links).toEqual(['note://same', uris[0]])
})

test("a server's own URI is read only if no other server can be meant", async () => {
  const { caller, addMock } = await startSite()
  for (const name of 'ab') await addMock(name, [], {}, notes(name))
  expect([await read(caller, 'note://b'), await read(caller, 'note://same')]).toEqual(['b note://b', 'policy_denied'])
})

test('what the rules close stays closed, and a web link that cannot be read stays a web link', async () => {
  const { caller, addMock } = await startSite()
  const rules = { allowed_tools: ['echo'], allowed_resources: ['note://a'] }
  const mock = await addMock('a', ['echo'], rules, notes('a', [link('https://example.org/page')]))
  expect((await result(caller, 'resources/list')).resources).toEqual([{ uri: 'sablegw://a/note://a', name: 'a' }])
  expect([(await result(caller, 'prompts/list')).prompts, await read(caller, 'sablegw://a/note://same')]).toEqual([
    [],
    'policy_denied',
  ])
  expect((await caller.request('prompts/get', { name: 'a__greet' })).code).toBe('policy_denied')
  expect((await caller.request('resources/subscribe', { uri: 'sablegw://a/note://same' })).code).toBe('policy_denied')
  expect(mock.seen).toEqual([])
  expect((await caller.call('a__echo')).json.result.content).toEqual([link('https://example.org/page')])
})

test("a permitted tool's app is readable on both URLs though resources are closed, and calls tools by bare names", async () => {
  const { caller, addMock, callerWith, key } = await startSite()
  const withApp = (name: string) => ({ ...tool(name), _meta: { ui: { resourceUri: `ui://${name}/view.html` } } })
  await addMock('maps', [], { allowed_tools: ['show', 'zoom'] }, (mock) => {
    notes('maps')(mock)
    mock.tools = [withApp('show'), withApp('secret'), tool('zoom')]
  })
  const { resourceUri } = (await result(caller, 'tools/list')).tools[0]._meta.ui
  expect([resourceUri, await read(caller, resourceUri)]).toEqual([
    'ui://maps/show/view.html',
    'maps ui://show/view.html',
  ])
  expect(await read(callerWith(key, 'maps'), 'ui://show/view.html')).toBe('maps ui://show/view.html')
  expect(await read(caller, 'ui://maps/secret/view.html')).toBe('policy_denied')
  expect([(await caller.call('zoom')).receipt.tool, (await caller.call('secret')).code]).toEqual([
    'zoom',
    'policy_denied',
  ])
})

test('updates reach a subscriber of either era, of permitted resources alone', async () => {
  const { caller, connect, addMock } = await startSite()
  const mock = await addMock('a', [], { allowed_resources: ['note://a'] }, notes('a'))
  const streams = []
  mock.on.GET = (seen) => streams.push(seen.stream())
  const [uri, closed] = ['sablegw://a/note://a', 'sablegw://a/note://same']
  const client = await connect()
  const next = await listen(client)
  await client.request('resources/subscribe', { uri })
  const leaving = new AbortController()
  const filter = { notifications: { resourceSubscriptions: [uri, closed] } }
  const events = eventsOf(await caller.open(...modern('subscriptions/listen', filter, { signal: leaving.signal })))
  expect((await events.next()).value.params.notifications).toEqual({ resourceSubscriptions: [uri] })

  for (const stream of streams)
    for (const own of ['note://same', 'note://a'])
      stream.event({ method: 'notifications/resources/updated', params: { uri: own } })
  expect((await next()).params).toEqual({ uri })
  expect((await events.next()).value.params).toEqual({ uri, _meta: { 'io.modelcontextprotocol/subscriptionId': 1 } })
  leaving.abort()
  await until(() => expect(requestsOf(mock, 'resources/unsubscribe')).toHaveLength(1))
})
