import Database from 'better-sqlite3'
import { describe, expect, test, vi } from 'vitest'
import { addServer } from '../../src/admin/servers/add.ts'
import { newServer } from '../../src/admin/servers/defaults.ts'
import { systemNetwork } from '../../src/upstream/address/network.ts'
import { ON_POSTGRES } from '../support/home.ts'
import { startUpstream, tool } from '../support/upstream.ts'
import { failure, useApi } from './api.ts'

const api = useApi()
const MARK = 'marked-credential'
const register = (fields: object) =>
  api.send('POST /v1/mcp-servers', { name: 'mock', url: api.upstream.url, allow_private: true, ...fields })

describe('registering', () => {
  test('tries the server, and says which of the named tools it lacks', async () => {
    const server = await api.addServer({ allowed_tools: ['echo', 'ad'] })
    expect(server).toMatchObject({
      id: expect.stringMatching(/^mcp_/),
      enabled: true,
      price_micro_usd_per_call: 100,
      proxy_url: `${api.url}/v1/mcp/servers/${server.id}`,
      health: { problem: null },
      warnings: ['"ad" permits no known tool (did you mean add?).'],
    })
    expect(await api.ok('POST /v1/mcp-servers/mock/test')).toMatchObject({
      tools: ['echo', 'add', 'secret'],
      permitted: ['echo'],
      missing: ['ad'],
      definitions: expect.arrayContaining([{ name: 'add', description: 'The add tool', fp: expect.any(String) }]),
    })
    expect(await api.changes()).toMatchObject([{ action: 'server.add', actor: 'api', server_id: server.id }])
  })

  test('refuses a guard that matches none of its tools, but not one for a tool that it has just added', async () => {
    expect(await register({ require_approval_for: ['ecko'] })).toEqual(failure(400, /did you mean echo/))
    expect(await api.changes()).toEqual([])
    await api.addServer({ require_approval_for: ['ecko'], allow_unknown_tools: true })
    const guard = () => api.send('PATCH /v1/mcp-servers/mock', { require_approval_for: ['wipe'] })
    expect(await guard()).toEqual(failure(400, /guard nothing/))
    api.upstream.tools.push(tool('wipe'))
    expect((await guard()).body).toMatchObject({ require_approval_for: ['wipe'] })
  })

  test('does not call a tool on record unknown because one listing lacks it', async () => {
    await api.addServer({ allowed_tools: ['secret'], require_approval_for: ['secret'] })
    api.upstream.tools.pop()
    expect(await api.ok('POST /v1/mcp-servers/mock/test')).toMatchObject({ missing: ['secret'], warnings: [] })
  })

  test('saves a failing server with a warning, and a later test clears its health', async () => {
    const usual = api.upstream.on['tools/list']
    api.upstream.on['tools/list'] = (seen) => seen.send(500)
    expect(await api.addServer()).toMatchObject({ test: null, warnings: [expect.stringMatching(/^Saved.*500/)] })
    expect(await api.send('POST /v1/mcp-servers/mock/test')).toEqual(failure(502, /500/))
    expect((await api.ok('GET /v1/mcp-servers')).data[0].health.problem).toMatch(/500/)
    api.upstream.on['tools/list'] = usual
    await api.ok('POST /v1/mcp-servers/mock/test')
    expect((await api.ok('GET /v1/mcp-servers')).data[0].health.problem).toBeNull()
  })

  test('stores the URL that a trailing-slash redirect leads to', async () => {
    for (const [method, usual] of Object.entries(api.upstream.on)) {
      api.upstream.on[method] = (seen) =>
        seen.url.startsWith('/mcp/') ? usual(seen) : seen.send(307, '', { location: '/mcp/' })
    }
    const server = await api.addServer({ url: `${api.upstream.url}?token=${MARK}` })
    expect(server).toMatchObject({ url: `${api.upstream.url}/`, warnings: [expect.stringMatching(/redirects/)] })
    expect(await api.call((await api.createKey()).key)).toBe('ok')
    expect(api.upstream.calls()[0].url).toBe(`/mcp/?token=${MARK}`)
  })

  test.each([
    [{ name: 'a__b' }, /Invalid name/],
    [{ name: 'mcp_0123456789abcdef' }, /look like an id/],
    [{ url: undefined }, /Invalid url/],
    [{ url: `127.0.0.1/${MARK}` }, /Invalid url/],
    [{ allow_private: false }, /allow_private/],
    [{ auth_header: `${MARK}\r\nx: y` }, /auth_header/],
    [{ headers: { [`x-api-key: ${MARK}`]: 'a\n' } }, /header name/],
    [{ headers: { 'Mcp-Session-Id': MARK } }, /mcp-session-id/],
    [{ headers: { Host: MARK } }, /host/],
    [{ headers: { 'x-a': MARK, 'X-A': MARK } }, /twice/],
    [{ headers: { Authorization: MARK }, auth_header: MARK }, /already/],
    [{ ca: MARK }, /Invalid ca/],
    [{ price_micro_usd_per_call: 99 }, /at least 100/],
    [{ price_micro_usd_per_call: 500, tool_prices: { echo: 499 } }, /tool_prices/],
    [{ timeout_ms: 3_600_001 }, /timeout_ms/],
    [{ max_response_bytes: 2 ** 26 + 1 }, /max_response_bytes/],
    [{ allowed_tools: Array.from({ length: 5001 }, (_, index) => `t${index}`) }, /at most \d+ entries/],
    [{ allowed_tools: ['é'.repeat(129)] }, /256 bytes/],
    [{ allowed_resources: ['/docs/*'] }, /allowed_resources/],
    [{ argument_rules: [{ tool: 'add', schema: { maximun: 1 } }] }, /argument_rules.*maximun/],
  ])('refuses bad input %#, and neither saves nor dials', async (fields, cause) => {
    const answer = await register(fields)
    expect(answer).toEqual(failure(400, cause))
    expect(answer.body.error.message).not.toContain(MARK)
    expect([await api.changes(), api.upstream.seen]).toEqual([[], []])
  })

  test('refuses a URL that holds a password', async () => {
    expect(await register({ url: api.upstream.url.replace('//', `//me:${MARK}@`) })).toEqual(failure(400, /password/))
  })

  test.each([
    ['https:', '10.0.0.1', false, /allow_private/],
    ['http:', '8.8.8.8', true, /needs https/],
    ['https:', '169.254.1.1', true, /never dialled/],
  ])('refuses %s to a name that resolves to %s', async (scheme, address, allow_private, cause) => {
    vi.spyOn(systemNetwork, 'resolve').mockResolvedValue([{ address, family: 4 }])
    const connect = vi.spyOn(systemNetwork, 'connect').mockRejectedValue(new Error('not in a test'))
    const moved = { url: `${scheme}//server.invalid/mcp`, allow_private }
    expect(await register(moved)).toEqual(failure(400, cause))
    expect(connect).not.toHaveBeenCalled()
    await api.addServer()
    expect(await api.send('PATCH /v1/mcp-servers/mock', moved)).toEqual(failure(400, cause))
  })

  test('takes the default and lowest price from the environment', async () => {
    vi.stubEnv('SABLE_MCP_PROXY_MICRO_USD_PER_CALL', '250')
    expect(await register({ price_micro_usd_per_call: 249 })).toEqual(failure(400, /at least 250/))
    expect(await api.addServer()).toMatchObject({ price_micro_usd_per_call: 250 })
  })

  test("refuses a taken name and a 51st server, not counting a run's", async () => {
    await api.store.change(async ({ store }) => {
      for (let index = 0; index < 49; index++) await store.servers.save(newServer(`s${index}`))
      await store.servers.save({ ...newServer('mock'), run_id: 'run_1' })
    })
    expect(await register({ name: 's0' })).toEqual(failure(409, /already a server/))
    await api.addServer()
    expect(await register({ name: 'more' })).toEqual(failure(409, /at most 50/))
  })
})

describe('credentials', () => {
  const secrets = () => ({ url: `${api.upstream.url}?k=${MARK}`, auth_header: MARK, headers: { 'X-Api-Key': MARK } })
  function sealed(id: string) {
    const db = new Database(api.store.home.storeFile, { readonly: true })
    const value = db.prepare('SELECT sealed FROM secrets WHERE owner = ?').pluck().get(`${id}:target`)
    db.close()
    return value
  }

  test('reach the server, and no answer, record or file', async () => {
    const added = await api.addServer(secrets())
    expect(api.upstream.seen[0].headers).toMatchObject({ authorization: MARK, 'x-api-key': MARK })
    const shown = [added, await api.ok('GET /v1/mcp-servers'), await api.ok('GET /v1/mcp-servers/mock')]
    expect(JSON.stringify([shown, await api.changes()]) + api.files()).not.toContain(MARK)
    expect(api.files().includes(api.upstream.url)).toBe(false)
  })

  test.skipIf(ON_POSTGRES).each([
    ['DELETE', undefined],
    ['PATCH', { auth_header: 'another' }],
  ])('leave the files, even sealed, after %s', async (method, body) => {
    const old = sealed((await api.addServer(secrets())).id)
    expect(api.files().includes(old)).toBe(true)
    await api.ok(`${method} /v1/mcp-servers/mock`, body)
    expect(api.files().includes(old)).toBe(false)
  })

  test('follow a move within the origin, and not one to another', async () => {
    const { id } = await api.addServer(secrets())
    await api.ok('PATCH /v1/mcp-servers/mock', { url: `${api.upstream.url}/v2`, headers: { 'x-api-key': null } })
    expect(api.upstream.seen.at(-1)).toMatchObject({ url: '/mcp/v2', headers: { authorization: MARK } })
    expect(api.upstream.seen.at(-1).headers).not.toHaveProperty('x-api-key')

    await api.store.change(({ store }) => store.vault.set(`${id}:oauth`, { login: MARK }))
    const other = await startUpstream()
    const moved = await api.ok('PATCH /v1/mcp-servers/mock', { url: other.url, headers: { 'x-new': 'given' } })
    other.stop()
    expect(moved.warnings).toEqual([expect.stringMatching(/dropped: authorization, the OAuth login/)])
    expect(other.seen[0].headers['x-new']).toBe('given')
    expect(JSON.stringify(other.seen.map(({ headers }) => headers))).not.toContain(MARK)
    expect(await api.store.vault.owners(id)).toEqual([`${id}:target`])
  })

  test('can be entered again after they were lost', async () => {
    const { id } = await api.addServer()
    await api.store.change(({ store }) => store.vault.delete(`${id}:target`))
    expect((await api.ok('GET /v1/mcp-servers')).data).toMatchObject([{ transport: null }])
    expect(await api.send('POST /v1/mcp-servers/mock/test')).toEqual(failure(409, /servers edit/))
    await api.ok('PATCH /v1/mcp-servers/mock', { url: api.upstream.url })
    expect(await api.call((await api.createKey()).key)).toBe('ok')
  })
})

test('the API can neither register nor change a command, but can change its rules', async () => {
  const command = [process.execPath, '-e', '', MARK]
  expect(await api.send('POST /v1/mcp-servers', { name: 'local', command })).toEqual(failure(403, /command line/))
  await api.addServer()
  expect(await api.send('PATCH /v1/mcp-servers/mock', { command })).toEqual(failure(403, /command line/))
  const { id } = await addServer(api.local, { name: 'local', unconfined: true, command, env: { TOKEN: MARK } })
  const target = await api.store.servers.target(id)
  for (const body of [{ command }, { env: { TOKEN: null } }, { url: api.upstream.url, allow_private: true }]) {
    expect(await api.send('PATCH /v1/mcp-servers/local', body)).toEqual(failure(403, /command line/))
  }
  const edited = await api.ok('PATCH /v1/mcp-servers/local', { allowed_tools: ['a'] })
  expect(edited).toMatchObject({ program: process.execPath, env_names: ['TOKEN'], allowed_tools: ['a'] })
  expect(JSON.stringify(edited) + api.files()).not.toContain(MARK)
  expect(await api.store.servers.target(id)).toEqual(target)
})

test('what a failing command printed is shown on the command line alone', async () => {
  const command = [process.execPath, '-e', 'console.error("bad argument", process.argv[1])', MARK]
  expect((await addServer(api.local, { name: 'local', command, unconfined: true })).warnings.join()).toContain(
    `bad argument ${MARK}`,
  )
  const tested = await api.send('POST /v1/mcp-servers/local/test')
  expect(tested).toEqual(failure(502, /sablegw servers test local/))
  expect(JSON.stringify([tested, await api.ok('GET /v1/mcp-servers')]) + api.files()).not.toContain(MARK)
})

test('an edit applies to the next call', async () => {
  await api.addServer({ allowed_tools: ['echo'] })
  const { key } = await api.createKey()
  expect(await api.call(key, 'add')).toBe('policy_denied')
  await api.ok('PATCH /v1/mcp-servers/mock', { allowed_tools: null, tool_prices: { add: 700 } })
  expect(await api.call(key, 'add')).toBe('ok')
  expect(await api.ok('GET /v1/keys/agent')).toMatchObject({ spent_micro_usd: 700 })
  await api.ok('PATCH /v1/mcp-servers/mock', { enabled: false })
  expect(await api.call(key)).toBe('server_disabled')
  expect(api.upstream.calls()).toHaveLength(1)
})

test.each([
  ['policies', { require_approval_for: ['mock/echo'] }],
  ['mandates', { allowed_tools: ['mock/echo'] }],
  ['keys', { argument_rules: [{ tool: 'mock/echo', schema: {} }] }],
])('a server keeps its name while one of the %s names it', async (group, rules) => {
  await api.addServer()
  await api.ok(`POST /v1/${group}`, { name: 'holder', ...rules })
  expect(await api.send('PATCH /v1/mcp-servers/mock', { name: 'other' })).toEqual(failure(409, /"holder"/))
  await api.ok(`DELETE /v1/${group}/holder`)
  expect(await api.ok('PATCH /v1/mcp-servers/mock', { name: 'other' })).toMatchObject({ name: 'other' })
})
