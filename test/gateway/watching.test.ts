import { expect, onTestFinished, test, vi } from 'vitest'
import { readTail, startTail } from '../../src/admin/tail.ts'
import { TempHome } from '../support/cli.ts'
import { engineEnv, storedBytes } from '../support/home.ts'
import { serveOnLoopback } from '../support/loopback.ts'
import { text } from '../support/upstream.ts'
import { startGateway } from './fixture.ts'

const TOKEN = 'ghp_0123456789abcdefghijABCDEFGHIJ012345'

test('tail shows calls and refusals as they end, and only a full view, which is on record, shows their text', async () => {
  const { agent, run, upstream, records, folder } = await startGateway({
    server: { auth_header: `Bearer ${TOKEN}`, allowed_tools: ['echo'] },
  })
  await agent.call('echo', { before: 'anyone watched' })
  const [plain, full] = [await run(startTail, {}), await run(startTail, { full: true })]
  upstream.on['tools/call'] = (seen) => seen.reply(text('private-result'))
  await agent.call('echo', { words: 'private-argument', leaked: [TOKEN, agent.secret] })
  await agent.call('secret')

  const calls = [
    { key: 'agent-1', server: 'demo', tool: 'echo', status: 'ok', cost_micro_usd: 100 },
    { tool: 'secret', status: 'refused', code: 'policy_denied' },
  ]
  const seen = await run(readTail, { id: plain.id, after: plain.next })
  expect(seen).toMatchObject({ data: calls, skipped: 0, gateways: 1 })
  expect(JSON.stringify(seen)).not.toContain('private-')
  expect((await run(readTail, { id: plain.id, after: seen.next })).data).toEqual([])
  expect((await run(readTail, { id: full.id, after: full.next })).data[0]).toMatchObject({
    arguments_json: '{"words":"private-argument","leaked":["[sealed]","[sealed]"]}',
    result_json: JSON.stringify(text('private-result')),
  })
  await expect(run(readTail, { id: 'view_made-up', after: full.next })).rejects.toThrow('has ended')
  expect((await records('admin')).filter(({ action }) => action === 'calls.view')).toMatchObject([{ subject: full.id }])
  expect(storedBytes(folder).includes('private-')).toBe(false)
})

test('the command follows a gateway in another process, and shows control characters as text', async () => {
  const { agent, folder } = await startGateway()
  const home = new TempHome({ env: { SABLE_HOME: folder, ...engineEnv(folder) } })
  onTestFinished(() => home.remove())
  const tail = home.start(['tail', '--full'])
  await tail.waitFor(/Watching calls/)
  await agent.call('echo', { words: 'a\u009b2Jb' })
  await tail.waitFor(/agent-1 {2}demo\/echo {2}ok.*\n {2}> .*"a\\u009b2Jb".*\n {2}< .*ran echo/, 'stdout')
})

test('with an endpoint set, each call is a span of its caller’s trace, without its arguments or result', async () => {
  const bodies = []
  const collector = await serveOnLoopback(async (request, response) => {
    bodies.push(Buffer.concat(await request.toArray()).toString())
    response.end('{}')
  })
  vi.stubEnv('OTEL_EXPORTER_OTLP_ENDPOINT', new URL(collector.url).origin)
  vi.stubEnv('OTEL_EXPORTER_OTLP_PROTOCOL', 'http/json')
  onTestFinished(() => vi.unstubAllEnvs() && collector.stop())
  await import('../../src/gateway/watching/traces.ts')
  const { agent, gateway } = await startGateway({ server: { allowed_tools: ['echo'] } })
  const [traceId, parentSpanId] = ['0af7651916cd43dd8448eb211c80319c', 'b7ad6b7169203331']
  const _meta = { traceparent: `00-${traceId}-${parentSpanId}-01` }
  await agent.request('tools/call', { name: 'echo', arguments: { words: 'private-argument' }, _meta })
  await agent.call('secret')
  await gateway.close(0)

  const spans = bodies.flatMap((body) => JSON.parse(body).resourceSpans[0].scopeSpans[0].spans)
  const attributesOf = (span) =>
    Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]]))
  expect(spans).toMatchObject([
    { name: 'tools/call echo', traceId, parentSpanId },
    { name: 'tools/call secret', status: { code: 2 } },
  ])
  expect(spans.map(attributesOf)).toMatchObject([
    {
      'mcp.method.name': 'tools/call',
      'gen_ai.tool.name': 'echo',
      'jsonrpc.request.id': '1',
      'sablegw.server': 'demo',
    },
    { 'error.type': 'policy_denied' },
  ])
  expect(bodies.join()).not.toMatch(/private-argument|ran echo/)
})
