import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { toNodeHandler } from '@modelcontextprotocol/node'
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server'
import { expect, onTestFinished, test } from 'vitest'
import { z } from 'zod'
import { CLIENTS } from '../interop/clients.ts'
import { startEverything } from '../support/cli.ts'
import { serveOnLoopback } from '../support/loopback.ts'
import { text } from '../support/upstream.ts'
import { OWN_TOOLS, startSite } from './site.ts'

/** Speaks 2026-07-28 alone, and wants an argument repeated in a header. */
function startModernServer() {
  const handler = createMcpHandler(
    () => {
      const server = new McpServer({ name: 'modern', version: '1' })
      const inputSchema = z.object({ region: z.string().meta({ 'x-mcp-header': 'Region' }) })
      server.registerTool('locate', { inputSchema }, ({ region }) => text(`in ${region}`))
      return server
    },
    { legacy: 'reject' },
  )
  return serveOnLoopback(toNodeHandler(handler))
}

test('clients of either era reach servers of either era', async () => {
  const { url, key, register } = await startSite()
  const [legacy, modern] = [await startEverything(), await startModernServer()]
  onTestFinished(() => Promise.all([legacy.stop(), modern.stop()]))
  await register('legacy', legacy.url, ['--tools', 'get-sum'])
  await register('modern', modern.url)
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
