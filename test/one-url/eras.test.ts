import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { toNodeHandler } from '@modelcontextprotocol/node'
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { setKillSwitch } from '../../src/admin/kill-switch.ts'
import { MODERN_META, modern } from '../gateway/fixture.ts'
import { CLIENTS } from '../interop/clients.ts'
import { startEverything } from '../support/cli.ts'
import { serveOnLoopback } from '../support/loopback.ts'
import { eventsOf } from '../support/rpc.ts'
import { text } from '../support/upstream.ts'
import { OWN_TOOLS, startSite } from './site.ts'

/** Speaks 2026-07-28 alone, and wants an argument repeated in a header. */
function startModernServer(legacy = 'reject') {
  const handler = createMcpHandler(
    () => {
      const server = new McpServer({ name: 'modern', version: '1' })
      const inputSchema = z.object({ region: z.string().meta({ 'x-mcp-header': 'Region' }) })
      server.registerTool('locate', { inputSchema }, ({ region }) => text(`in ${region}`))
      const outputSchema = z.array(z.number())
      if (legacy !== 'reject')
        server.registerTool('count', { outputSchema }, () => ({ content: [], structuredContent: [1] }))
      return server
    },
    { legacy },
  )
  return serveOnLoopback(toNodeHandler(handler))
}

test('clients of either era reach servers of either era', async () => {
  const { url, key, register } = await startSite({ budget_micro_usd: 1_000_000 })
  const [legacy, newer] = [await startEverything(), await startModernServer()]
  onTestFinished(() => Promise.all([legacy.stop(), newer.stop()]))
  await register('legacy', legacy.url, { allowed_tools: ['get-sum'] })
  await register('modern', newer.url)
  const calls = [
    { name: 'legacy__get-sum', arguments: { a: 2, b: 3 } },
    { name: 'modern__locate', arguments: { region: 'Zürich' } },
    { name: 'legacy__get-env', arguments: {} },
    { name: 'sable_remaining_budget', arguments: {} },
  ]
  const revisions = []
  for (const client of ['TypeScript v1', 'TypeScript v2', 'TypeScript v2, negotiating']) {
    const { tools, answers, revision } = await CLIENTS[client]({ url, key, calls })
    revisions.push(revision)
    expect(tools).toEqual(['legacy__get-sum', 'modern__locate', ...OWN_TOOLS])
    expect(answers).toMatchObject([
      { result: { ...text('The sum of 2 and 3 is 5.'), _meta: { sable_receipt: { tool: 'get-sum' } } } },
      { result: { ...text('in Zürich'), _meta: { sable_receipt: { tool: 'locate' } } } },
      { error: { data: { code: 'policy_denied' } } },
      { result: { structuredContent: { budget_period: 'total' } } },
    ])
  }
  expect(revisions.slice(1)).toEqual(['2025-11-25', '2026-07-28'])
})

test('a client of 2026-07-28 hears of a change through its subscription', async () => {
  const { url, key, addMock } = await startSite()
  let heard: string[] = []
  const onChanged = (_error, tools) => {
    heard = tools.map(({ name }) => name)
  }
  const client = new Client(
    { name: 'test', version: '1' },
    { versionNegotiation: { mode: 'auto' }, listChanged: { tools: { onChanged } } },
  )
  await client.connect(
    new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${key}` } } }),
  )
  onTestFinished(() => client.close())
  await addMock('mock', ['echo'])
  await expect.poll(() => heard).toContain('mock__echo')
})

test('a tool that a server of 2026-07-28 adds later gets its headers at the first call', async () => {
  const { caller, addMock } = await startSite()
  const mock = await addMock('mock', ['echo'])
  mock.on.initialize = (seen) => seen.send(400)
  await caller.call('mock__echo')
  const properties = { region: { type: 'string', 'x-mcp-header': 'Region' } }
  mock.tools.push({ name: 'locate', inputSchema: { type: 'object', properties } })
  const mismatch = '{"jsonrpc":"2.0","id":null,"error":{"code":-32020,"message":"Header mismatch"}}'
  mock.on['tools/call'] = (seen) =>
    seen.headers['mcp-param-region'] ? seen.reply(text('found')) : seen.send(400, mismatch)
  expect((await caller.call('mock__locate', { region: 'north' })).receipt.status).toBe('ok')
  mock.seen.length = 0
  expect((await caller.call('mock__locate')).receipt.status).toBe('error')
  expect(mock.calls()).toHaveLength(2)
})

const FORM = { method: 'elicitation/create', params: { message: 'Which?', requestedSchema: { type: 'object' } } }
const CHOICE = { action: 'accept', content: {} }

test("a new server's input_required reaches an old client as requests, within one call", async () => {
  const { connect, addMock, records } = await startSite()
  const mock = await addMock('mock', ['echo'])
  mock.on.initialize = (seen) => seen.send(400)
  mock.on['tools/call'] = (seen) => {
    const { inputResponses, requestState } = seen.message.params
    if (inputResponses) seen.reply({ content: [], structuredContent: { inputResponses, requestState } })
    else seen.reply({ resultType: 'input_required', inputRequests: { which: FORM }, requestState: 'kept' })
  }
  const client = await connect({ elicitation: {} })
  async function answerWith(reply: object) {
    const events = eventsOf(await client.open({ id: 1, method: 'tools/call', params: { name: 'mock__echo' } }))
    const request = (await events.next()).value
    expect(request).toMatchObject(FORM)
    await client.send(reply.method ? reply : { id: request.id, ...reply })
    return (await events.next()).value
  }
  const { result } = await answerWith({ result: CHOICE })
  expect(result.structuredContent).toEqual({ inputResponses: { which: CHOICE }, requestState: 'kept' })
  expect((await answerWith({ error: { code: -32601, message: 'No' } })).error.message).toMatch(/needs input/)
  await answerWith({ method: 'notifications/cancelled', params: { requestId: 1 } })
  expect((await records('mcp_call')).map(({ status }) => status).sort()).toEqual(['cancelled', 'ok', 'upstream_error'])
})

async function startAskedByOldServer() {
  const site = await startSite()
  const mock = await site.addMock('mock')
  mock.on['tools/call'] = (seen) => {
    seen.event({ id: 5, ...FORM })
    mock.on.undefined = (reply) => {
      reply.send(202)
      seen.reply({ content: [], structuredContent: reply.message })
    }
  }
  const _meta = { ...MODERN_META, 'io.modelcontextprotocol/clientCapabilities': { elicitation: {} } }
  const call = (params = {}) => site.caller.send(...modern('tools/call', { name: 'mock__echo', _meta, ...params }))
  const { resultType, inputRequests, requestState } = (await call()).json.result
  expect([resultType, Object.values(inputRequests)]).toEqual(['input_required', [FORM]])
  return { site, mock, call, retry: { requestState, inputResponses: { [Object.keys(inputRequests)[0]]: CHOICE } } }
}

test("an old server's request reaches a new client as input_required, and the call runs and is paid for once", async () => {
  const { site, mock, call, retry } = await startAskedByOldServer()
  expect((await call({ ...retry, name: 'mock__add' })).json.error.code).toBe(-32602)
  expect((await call(retry)).json.result).toMatchObject({
    resultType: 'complete',
    structuredContent: { id: 5, result: CHOICE },
  })
  expect((await call(retry)).json.error.code).toBe(-32602)
  expect([mock.calls().length, await site.spent()]).toEqual([1, 100])
})

test('a pause cancels a call that waits at an old server for a new client', async () => {
  const { site, mock } = await startAskedByOldServer()
  const told = mock.next('notifications/cancelled')
  await site.run(setKillSwitch, { paused: true })
  expect((await told).message.params.requestId).toBe(mock.calls()[0].message.id)
})

test('a server of both eras that shapes an output for each is listed to each as it answers', async () => {
  const { url, key, register } = await startSite()
  const server = await startModernServer('stateless')
  onTestFinished(server.stop)
  await register('both', server.url)
  const outputs = []
  for (const client of ['TypeScript v1', 'TypeScript v2, negotiating']) {
    const [{ result, error }] = (await CLIENTS[client]({ url, key, calls: [{ name: 'both__count' }] })).answers
    outputs.push(error ?? result.structuredContent)
  }
  expect(outputs).toEqual([{ result: [1] }, [1]])
})
