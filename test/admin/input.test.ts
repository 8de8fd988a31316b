import { expect, test } from 'vitest'
import { failure, useApi } from './api.ts'

const api = useApi()

test.each([
  ['POST /v1/keys', { name: 'a', policy: 'p' }, /^There is no field "policy"; use name, .*policy_id/],
  ['POST /v1/kill-switch', { enabled: true }, /^There is no field "enabled"; use paused\.$/],
  ['POST /v1/kill-switch', {}, /^Invalid paused: it is missing, and must be true or false\.$/],
  ['POST /v1/keys', { name: 'a', budget_micro_usd: 1.5 }, /^Invalid budget_micro_usd: must be a whole number\.$/],
  ['POST /v1/keys', { name: 'a', policy_id: 'p' }, /^Invalid policy_id: There is no policy "p"\.$/],
  ['GET /v1/usage?by=week', undefined, /^Invalid by: must be one of key, server, /],
  ['GET /v1/usage?tool=', undefined, /^Invalid tool: must not be empty\.$/],
])('%s %j is 400, and says what to send', async (route, body, message) => {
  expect(await api.send(route, body)).toEqual(failure(400, message))
})

test("null brings back a server's defaults, and leaves its auth_header", async () => {
  const settings = {
    timeout_ms: 5000,
    max_response_bytes: 4096,
    price_micro_usd_per_call: 500,
    tool_prices: { echo: 900 },
    require_approval_for: ['echo'],
    argument_rules: [{ tool: 'echo', schema: { required: ['a'] } }],
    headers: { 'x-team': 'blue' },
  }
  await api.addServer({ ...settings, auth_header: 'Bearer token' })
  const nulls = Object.fromEntries(Object.keys(settings).map((name) => [name, null]))
  expect(await api.ok('PATCH /v1/mcp-servers/mock', nulls)).toEqual(
    expect.objectContaining({
      timeout_ms: 60_000,
      max_response_bytes: 4 << 20,
      price_micro_usd_per_call: 100,
      tool_prices: {},
      require_approval_for: [],
      argument_rules: [],
      header_names: ['authorization'],
    }),
  )
})

test("a key's limits can be sent back as its view gives them", async () => {
  await api.createKey({ budget_micro_usd: 5, budget_period: 'day' })
  const unlimited = { budget_micro_usd: null, budget_period: null }
  expect(await api.ok('PATCH /v1/keys/agent', unlimited)).toMatchObject(unlimited)
})

test('an auth_header with no scheme is sent as it is, with a warning', async () => {
  const { warnings } = await api.addServer({ auth_header: 'bare-token' })
  expect(api.upstream.seen[0].headers.authorization).toBe('bare-token')
  expect(warnings).toEqual([expect.stringContaining('"Bearer "')])
  expect((await api.ok('PATCH /v1/mcp-servers/mock', { auth_header: 'Bearer token' })).warnings).toEqual([])
})

test("a rule that uses the one URL's name for a tool is told the right one", async () => {
  await api.addServer()
  const guarding = await api.send('POST /v1/keys', { name: 'agent', require_approval_for: ['mock__echo'] })
  expect(guarding).toEqual(failure(400, /did you mean mock\/echo/))
  const { warnings } = await api.createKey({ allowed_tools: ['mock__echo'] })
  expect(warnings).toEqual([expect.stringContaining('mock/echo')])
})

test("a revoked key's name does not pass to a child of the same name", async () => {
  const { key, id } = await api.createKey()
  await api.ok('POST /v1/keys/delegate', { name: 'agent' }, key)
  expect((await api.ok('DELETE /v1/keys/agent')).id).toBe(id)
  expect(await api.send('GET /v1/usage?key=agent')).toEqual(failure(409, /use its id/))
})

test('a test of a server warns of a tool that has changed', async () => {
  await api.addServer({ pin: true })
  api.upstream.tools[0].description = 'Something else'
  const { warnings } = await api.ok('POST /v1/mcp-servers/mock/test')
  expect(warnings).toEqual([expect.stringMatching(/^echo: new or changed, and refused until accepted/)])
})
