import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { startEverything, TempHome } from '../support/cli.ts'
import { CLIENTS } from './clients.ts'
import { startConformanceUpstream } from './upstream/start.ts'

const UPSTREAMS = [
  {
    name: 'everything',
    start: startEverything,
    newestRevision: '2025-11-25',
    allowed: { name: 'echo', arguments: { message: 'héllo' } },
    says: 'Echo: héllo',
    forbidden: { name: 'get-sum', arguments: { a: 1, b: 2 } },
  },
  {
    name: 'conformance',
    start: startConformanceUpstream,
    newestRevision: '2026-07-28',
    allowed: { name: 'test_simple_text', arguments: {} },
    says: 'Plain text',
    forbidden: { name: 'test_image_content', arguments: {} },
  },
]

describe.each(UPSTREAMS)(
  'in front of the $name server',
  ({ name, start, newestRevision, allowed, says, forbidden }) => {
    let home: TempHome
    let upstream: { url: string; stop(): unknown }
    let url: string

    beforeAll(async () => {
      home = new TempHome()
      upstream = await start()
      const gateway = await home.serve()
      const { id } = await home.json(['servers', 'add', name, upstream.url, '--tools', allowed.name, '--allow-private'])
      url = `${gateway.url}/v1/mcp/servers/${id}`
    })
    afterAll(async () => {
      await home.remove()
      await upstream.stop()
    })

    test.each(Object.keys(CLIENTS))('the %s client lists, calls, is refused and carries on', async (client) => {
      const { id, key } = await home.json(['keys', 'create', client.toLowerCase().replace(/\W+/g, '-')])
      const { tools, answers, revision } = await CLIENTS[client]({ url, key, calls: [allowed, forbidden, allowed] })

      const receipt = { kind: 'mcp_call', key_id: id, tool: allowed.name, status: 'ok' }
      const success = { result: { content: [{ type: 'text', text: says }], _meta: { sable_receipt: receipt } } }
      expect(tools).toEqual([allowed.name])
      expect(answers).toMatchObject([success, { error: { data: { code: 'policy_denied' } } }, success])
      expect(answers[1].error.message).toContain(forbidden.name)
      if (client.endsWith('negotiating')) expect(revision).toBe(newestRevision)

      const { stdout } = await home.ok(['receipts', 'export'])
      const records = stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
      const kinds = records.filter((record) => record.key_id === id).map(({ kind }) => kind)
      expect(kinds.filter((kind) => kind.startsWith('mcp_'))).toEqual(['mcp_call', 'mcp_refusal', 'mcp_call'])
    })
  },
)
