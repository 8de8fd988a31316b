import { hostname } from 'node:os'
import { afterAll, expect, test } from 'vitest'
import { TempHome } from '../support/cli.ts'
import { startUpstream } from '../support/upstream.ts'
import { ask, bearer } from './support.ts'

const home = new TempHome()
const PUBLIC = 'https://gateway.example:8443/mcp-gw'
const upstream = await startUpstream()
const gateway = await home.serve([
  '--public-url',
  `${PUBLIC}/`,
  '--allow-host',
  'nas.test',
  '--allow-host',
  'a.test,B.test',
  '--allow-origin',
  'http://inspector.test:6274',
])

afterAll(async () => {
  await home.remove()
  upstream.stop()
})

const health = (headers) => ask(`${gateway.url}/healthz`, { headers })

test.each([
  'localhost:1',
  'LOCALHOST.',
  'app.localhost',
  '192.0.2.7:80',
  '[::1]:8787',
  hostname(),
  'gateway.example',
  'nas.test:8787',
  'b.test',
])('the Host %s is answered', async (host) => expect((await health({ host })).status).toBe(200))

test.each([
  'other.test',
  'localhost.other.test',
  '127.0.0.1.other.test',
  'sub.nas.test',
  'other.test@localhost',
  'localhost/x',
  'localhost:x',
])('the Host %s is refused, with the flag that would allow it', async (host) => {
  const { status, json } = await health({ host })
  expect([status, json.error.message]).toEqual([403, expect.stringContaining('--allow-host')])
})

test.each([
  ['nas.test:8787', 'http://nas.test:8787', 200],
  ['nas.test:443', 'https://nas.test', 200],
  ['127.0.0.1:8787', 'https://gateway.example:8443', 200],
  ['127.0.0.1:8787', 'https://gateway.example', 403],
  ['nas.test:8787', 'http://nas.test:3000', 403],
  ['nas.test:8787', 'http://other.test:8787', 403],
  ['nas.test:8787', 'null', 403],
  ['nas.test:8787', '', 403],
])('with the Host %s, the Origin "%s" gets %i', async (host, origin, status) => {
  expect((await health({ host, origin })).status).toBe(status)
})

test('a call with a good key and a wrong Host or Origin never reaches the server; printed URLs are public', async () => {
  const server = await home.json(['servers', 'add', 'mock', upstream.url, '--all-tools', '--allow-private'])
  const { key } = await home.json(['keys', 'create', 'agent'])
  const body = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'echo' } }
  const call = async (extra) => {
    const headers = { ...bearer(key), 'content-type': 'application/json', ...extra }
    return (await ask(`${gateway.url}/v1/mcp/servers/mock`, { body, headers })).status
  }
  expect([await call({ host: 'other.test' }), await call({ origin: 'http://other.test' })]).toEqual([403, 403])
  expect(upstream.calls()).toEqual([])
  expect(await call({ host: 'gateway.example:8443' })).toBe(200)

  expect(server.proxy_url).toBe(`${PUBLIC}/v1/mcp/servers/${server.id}`)
  expect((await home.json(['portal'])).url.split('#')[0]).toBe(`${PUBLIC}/`)
})

test('a well-known document that the gateway does not have is a JSON 404', async () => {
  const { status, json } = await ask(`${gateway.url}/.well-known/mcp.json`)
  expect([status, json.error.code]).toEqual([404, 'not_found'])
})

test('a page of an allowed origin may be an MCP client, and nothing more', async () => {
  const from = (origin, path, method) =>
    ask(gateway.url + path, { method, headers: { origin, 'access-control-request-headers': 'authorization' } })
  const origin = 'http://inspector.test:6274'
  expect(await from(origin, '/v1/mcp', 'OPTIONS')).toMatchObject({
    status: 204,
    headers: { 'access-control-allow-origin': origin, 'access-control-allow-headers': 'authorization' },
  })
  expect(await from(origin, '/v1/mcp/servers/any', 'GET')).toMatchObject({
    status: 401,
    headers: {
      'access-control-allow-origin': origin,
      'access-control-expose-headers': expect.stringContaining('mcp-session-id'),
    },
  })
  for (const refused of [
    await from(origin, '/v1/keys', 'GET'),
    await from('http://other.test:6274', '/v1/mcp', 'OPTIONS'),
  ]) {
    expect([refused.status, refused.headers['access-control-allow-origin']]).toEqual([403, undefined])
  }
})
