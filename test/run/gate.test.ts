import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { type AddressInfo, connect, isIP } from 'node:net'
import { text } from 'node:stream/consumers'
import { ProxyAgent, request as undiciRequest } from 'undici'
import { afterEach, expect, test } from 'vitest'
import { Gate } from '../../src/run/gate.ts'
import { endpointOf, type HostRule, parseHostRule } from '../../src/sandbox/egress/hosts.ts'
import { classifyAddress } from '../../src/upstream/address/classify.ts'

/** Nothing here is resolved or dialled for real: every connection ends at one server on loopback. */
const DNS: Record<string, string[]> = {
  'llm.example.org': ['93.184.216.34'],
  'a.cdn.example.org': ['93.184.216.35'],
  'mcp.cdn.example.org': ['93.184.216.35'],
  'rebound.example.org': ['10.9.8.7'],
  'mixed.example.org': ['10.9.8.7', '93.184.216.36'],
  'nearby.example.org': ['169.254.7.7'],
  'models.lan': ['10.9.8.20'],
  'tools.lan': ['10.9.8.20'],
}

const cleanups: (() => unknown)[] = []
afterEach(() => Promise.all(cleanups.splice(0).map((cleanup) => cleanup())))

async function start(allowed: string[], servers: string[] = []) {
  const seen = { resolved: [] as string[], dialled: [] as string[], blocked: [] as object[], mcp: [] as string[] }
  const site = createServer(async (request, response) => {
    response.end(JSON.stringify({ url: request.url, headers: request.headers, body: await text(request) }))
  }).listen(0, '127.0.0.1')
  await once(site, 'listening')
  const state = { isOpen: true }
  const gate = new Gate({
    isOpen: () => state.isOpen,
    async serveMcp(_request, response, id) {
      seen.mcp.push(id)
      response.end('mcp')
    },
    egress: {
      allowedHosts: allowed.map((entry) => parseHostRule(entry) as HostRule),
      servers: async () => servers.map((url) => endpointOf(new URL(url))),
      onBlocked: async (attempt) => void seen.blocked.push(attempt),
      network: {
        classify: classifyAddress,
        async resolve(host) {
          seen.resolved.push(host)
          if (!DNS[host]) throw new Error('ENOTFOUND')
          return DNS[host].map((address) => ({ address, family: isIP(address) }))
        },
        async connect(addresses, port) {
          seen.dialled.push(`${addresses.map(({ address }) => address)}:${port}`)
          const socket = connect((site.address() as AddressInfo).port, '127.0.0.1')
          await once(socket, 'connect')
          return socket
        },
      },
    },
  })
  await once(gate.server.listen(0, '127.0.0.1'), 'listening')
  gate.port = (gate.server.address() as AddressInfo).port
  cleanups.push(
    () => gate.close(),
    () => site.close().closeAllConnections(),
  )

  async function send(path: string, headers = {}, body = '') {
    const sent = request({ host: '127.0.0.1', port: gate.port, method: 'POST', path, headers, agent: false }).end(body)
    const [answer] = await once(sent, 'response')
    return { status: answer.statusCode, body: await text(answer) }
  }
  async function tunnel(path: string) {
    const sent = request({ host: '127.0.0.1', port: gate.port, method: 'CONNECT', path }).end()
    const [answer, socket] = await once(sent, 'connect')
    socket.destroy()
    return answer.statusCode
  }
  return { gate, seen, state, send, tunnel }
}

test('the gate answers directly, as a proxy and through a tunnel', async () => {
  const { gate, seen, send } = await start([])
  const url = gate.urlOf('notes')
  const dispatcher = new ProxyAgent(gate.origin)
  cleanups.push(() => dispatcher.destroy())
  expect((await send(new URL(url).pathname)).body).toBe('mcp')
  expect((await send(`${url}/?x=1`)).body).toBe('mcp')
  expect(await (await undiciRequest(url, { dispatcher })).body.text()).toBe('mcp')
  expect(seen).toMatchObject({ mcp: ['notes', 'notes', 'notes'], dialled: [], blocked: [] })
})

test('a wrong token, or a run that is ending, reaches nothing', async () => {
  const { gate, seen, state, send } = await start([])
  const path = new URL(gate.urlOf('notes')).pathname
  for (const wrong of ['/', '/notes', '//notes', `/x${path.slice(2)}`, path.replace('/notes', 'x/notes')]) {
    expect((await send(wrong)).status).toBe(404)
  }
  state.isOpen = false
  expect((await send(path)).status).toBe(503)
  expect(seen.mcp).toEqual([])
})

test.each([
  ['llm.example.org', 'llm.example.org:443', '93.184.216.34:443'],
  ['llm.example.org', 'LLM.example.org.:80', '93.184.216.34:80'],
  ['.cdn.example.org', 'a.cdn.example.org:443', '93.184.216.35:443'],
  ['mixed.example.org', 'mixed.example.org:443', '93.184.216.36:443'],
  ['models.lan:11434', 'models.lan:11434', '10.9.8.20:11434'],
  ['10.9.8.20:11434', '10.9.8.20:11434', '10.9.8.20:11434'],
])('%s admits %s', async (entry, target, dialled) => {
  const { seen, tunnel } = await start([entry], ['https://mcp.cdn.example.org/', 'http://tools.lan:3000/'])
  expect(await tunnel(target)).toBe(200)
  expect(seen).toMatchObject({ dialled: [dialled], blocked: [] })
})

test.each([
  ['llm.example.org', 'a.cdn.example.org:443', /not in allowed_hosts/],
  ['llm.example.org', 'llm.example.org:22', /not in allowed_hosts/],
  ['llm.example.org', 'x.llm.example.org:443', /not in allowed_hosts/],
  ['llm.example.org', '93.184.216.34:443', /not in allowed_hosts/],
  ['models.lan:11434', 'models.lan:443', /not in allowed_hosts/],
  ['rebound.example.org', 'rebound.example.org:443', /private/],
  ['nearby.example.org:80', 'nearby.example.org:80', /link-local/],
  ['.cdn.example.org', 'mcp.cdn.example.org:443', /MCP server/],
  ['.cdn.example.org', 'mcp.cdn.example.org:80', /MCP server/],
  ['models.lan:3000', 'models.lan:3000', /MCP server/],
])('%s does not admit %s', async (entry, target, reason) => {
  const { seen, send, tunnel } = await start([entry], ['https://mcp.cdn.example.org/', 'http://tools.lan:3000/'])
  expect(await tunnel(target)).toBe(403)
  expect(await send(`http://${target}/`)).toEqual({ status: 403, body: expect.not.stringMatching(reason) })
  expect(seen.dialled).toEqual([])
  expect(seen.blocked).toEqual(
    ['CONNECT', 'POST'].map((method) => ({ host: target, method, reason: expect.stringMatching(reason) })),
  )
})

test('a name that is not allowed is never looked up, so DNS carries nothing out', async () => {
  const { seen, tunnel } = await start(['llm.example.org'])
  await tunnel('secret.example.com:443')
  expect(seen.resolved).toEqual([])
})

test('a plain request goes on with the host that was checked, and without proxy headers', async () => {
  const { send } = await start(['llm.example.org'])
  const headers = {
    host: 'other.example',
    'proxy-authorization': 'x',
    connection: 'content-length, x-hop',
    'x-hop': '1',
  }
  const arrived = JSON.parse((await send('http://llm.example.org/v1?q=1', { ...headers, 'x-key': 'k' }, 'hello')).body)
  expect(arrived).toMatchObject({ url: '/v1?q=1', body: 'hello', headers: { host: 'llm.example.org', 'x-key': 'k' } })
  expect(Object.keys(arrived.headers).filter((name) => /proxy|hop/.test(name))).toEqual([])
})

test('a tunnel carries bytes that were sent with the request', async () => {
  const { gate } = await start(['llm.example.org'])
  const socket = connect(gate.port, '127.0.0.1')
  socket.write('CONNECT llm.example.org:80 HTTP/1.1\r\n\r\nGET /early HTTP/1.0\r\n\r\n')
  expect(await text(socket)).toMatch(/^HTTP\/1.1 200 Connection established.*"url":"\/early"/s)
})

test('what cannot be read or reached is answered, not dialled', async () => {
  const { seen, send, tunnel } = await start(['gone.example.org'])
  expect(await tunnel('gone.example.org:443')).toBe(502)
  expect(await tunnel('me@gone.example.org:443')).toBe(400)
  expect((await send('ftp://gone.example.org/')).status).toBe(400)
  expect(seen.dialled).toEqual([])
})
