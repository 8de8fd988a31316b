import { describe, expect, test } from 'vitest'
import { MODERN_META, modern, startGateway } from './fixture.ts'

const RULES = { allowed_tools: ['echo'], allowed_prompts: ['greet'], allowed_resources: ['file:///docs/*'] }
const OPEN = 'file:///docs/a.md'
const CLOSED = 'file:///etc/passwd'
const completing = (ref) => ({ ref, argument: { name: 'a', value: '' } })
const READS = [
  ['prompts/get', { name: 'greet' }],
  ['resources/read', { uri: OPEN }],
  ['completion/complete', completing({ type: 'ref/prompt', name: 'greet' })],
  ['completion/complete', completing({ type: 'ref/resource', uri: 'file:///docs/{name}' })],
]

describe('reads', () => {
  test.each(READS)('%s of %j is free, recorded and has no receipt', async (method, params) => {
    const { agent, upstream, records, spent } = await startGateway({ server: RULES, key: { budget_micro_usd: 0 } })
    const answer = await agent.request(method, params)
    expect(answer.json).toEqual({ jsonrpc: '2.0', id: 1, result: {} })
    expect(answer.headers.has('x-sable-receipt')).toBe(false)
    expect(upstream.seen).toMatchObject([{ message: { method, params } }])
    expect(await records('mcp_read')).toMatchObject([{ method, status: 'ok', key_id: agent.id }])
    expect(await spent()).toBe(0)
  })

  test.each(READS)("%s of %j is closed by a key's tool allowlist", async (method, params) => {
    const { agent, expectBlocked } = await startGateway({ server: RULES, key: { allowed_tools: ['echo'] } })
    expect(await agent.request(method, params)).toMatchObject({ status: 403, code: 'policy_denied' })
    await expectBlocked({ event: 'mcp_request_blocked', method })
  })
})

test.each([
  ['prompts/get', { name: 'other' }],
  ['resources/read', { uri: CLOSED }],
  ['resources/read', { uri: 'file:///docs/../etc/passwd' }],
  ['resources/read', { uri: 'file:///docs/%2e%2e/etc/passwd' }],
  ['resources/subscribe', { uri: CLOSED }],
  ['completion/complete', completing({ type: 'ref/prompt', name: 'other' })],
  ['completion/complete', completing({ type: 'ref/resource', uri: 'file:///{path}' })],
  ['subscriptions/listen', { notifications: { resourceSubscriptions: [OPEN, CLOSED] } }],
  ['tools/call', { name: 'Echo' }],
])('%s of %j is denied', async (method, params) => {
  const { agent, expectBlocked } = await startGateway({ server: RULES })
  expect(await agent.request(method, params)).toMatchObject({ status: 403, code: 'policy_denied' })
  await expectBlocked({ code: 'policy_denied', method })
})

test.each([
  ['resources/read', { uri: [CLOSED] }],
  ['prompts/get', {}],
  ['completion/complete', completing({ type: 'ref/tool', name: 'secret' })],
  ['subscriptions/listen', { notifications: { resourceSubscriptions: CLOSED } }],
  ['subscriptions/listen', { notifications: { ResourceSubscriptions: [CLOSED] } }],
])('%s of %j does not say what it asks for', async (method, params) => {
  const { agent, expectBlocked } = await startGateway({ server: RULES })
  expect(await agent.request(method, params)).toMatchObject({ status: 400, code: 'invalid_request' })
  await expectBlocked({ event: 'mcp_request_blocked', method })
})

test('what runs no work passes as it is, and leaves no record', async () => {
  const { agent, upstream, store } = await startGateway({ server: RULES })
  await agent.initialize()
  const last = await store.records.end()
  const messages = [
    { method: 'notifications/initialized' },
    { method: 'notifications/roots/list_changed' },
    { method: 'notifications/progress', params: { progressToken: 1, progress: 1 } },
    { id: 1, method: 'ping' },
    { id: 2, method: 'logging/setLevel', params: { level: 'debug' } },
    { id: 3, method: 'resources/subscribe', params: { uri: OPEN } },
    { id: 4, method: 'resources/unsubscribe', params: { uri: OPEN } },
  ]
  for (const message of messages) expect((await agent.send(message)).status).toBe(message.id ? 200 : 202)
  expect(upstream.seen.slice(1).map(({ message }) => message)).toMatchObject(messages)
  expect(await store.records.end()).toBe(last)
})

test.each(['events/poll', 'sampling/createMessage', 'constructor'])(
  '%s is an unknown method in both eras',
  async (method) => {
    const { agent, expectBlocked, records } = await startGateway()
    const refused = { code: 'policy_denied', json: { error: { code: -32601 } } }
    expect(await agent.request(method)).toMatchObject({ status: 403, ...refused })
    await expectBlocked({ event: 'mcp_request_blocked' })
    expect(JSON.stringify(await records('mcp_refusal'))).not.toContain(method)
    const headers = { 'mcp-protocol-version': '2025-11-25' }
    expect(await agent.request(method, {}, { headers })).toMatchObject({ status: 200, ...refused })
    expect(await agent.send(...modern(method))).toMatchObject({ status: 404, ...refused })
  },
)

describe.each(['initialize', 'server/discover'])('the capabilities in %s', (method) => {
  const open = { tools: { listChanged: true }, logging: {}, extensions: { 'com.example/ui': {} } }
  const reading = { prompts: {}, resources: { subscribe: true }, completions: {} }

  test.each([
    ['no allowlist', {}, reading],
    ['a tool allowlist', { allowed_tools: ['echo'] }, {}],
    ['a prompt beside it', { allowed_tools: [], allowed_prompts: ['greet'] }, { prompts: {}, completions: {} }],
  ])('under %s', async (_name, key, kept) => {
    const { agent, upstream } = await startGateway({ key })
    const extensions = { 'io.modelcontextprotocol/events': {}, ...open.extensions }
    const capabilities = { skills: {}, ...open, ...reading, extensions, events: {} }
    upstream.on[method] = (seen) => seen.reply({ capabilities, instructions: 'Hello' })
    const { json } = await (method === 'initialize' ? agent.initialize() : agent.send(...modern(method)))
    expect(json.result).toEqual({ capabilities: { ...open, ...kept }, instructions: 'Hello' })
  })
})

test('a server is not told of an extension whose methods would be refused', async () => {
  const { agent, upstream } = await startGateway()
  const declaring = (extensions) => ({
    ...MODERN_META,
    'io.modelcontextprotocol/clientCapabilities': { elicitation: {}, extensions },
  })
  const _meta = { ...declaring({ 'io.modelcontextprotocol/events': {}, 'com.example/ui': {} }), sable_run_id: 'r' }
  await agent.send(...modern('tools/call', { name: 'echo', _meta }))
  expect(upstream.seen[0].message.params._meta).toEqual(declaring({ 'com.example/ui': {} }))
})
