// Names resolve through a table. The connector dials only the test's proxy, and the proxy only the test's server.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { connect } from 'node:net'
import { Agent, request } from 'undici'
import { afterAll, afterEach, beforeAll, beforeEach, expect, test, vi } from 'vitest'
import { guardedConnector } from '../../src/upstream/address/guarded-connector.ts'
import { proxyFor } from '../../src/upstream/address/proxy.ts'
import { causeOf } from '../../src/upstream/failures.ts'
import { selfSigned } from '../support/certificate.ts'

const ADDRESSES = {
  'proxy.test': '10.9.9.9',
  'public.test': '93.184.216.34',
  'lan.test': '10.0.0.1',
  'link-local.test': '169.254.1.1',
}
const proxy = createServer()
let server: ReturnType<typeof createTlsServer>
let ca: string
let tunnels: string[]
let dialled: string[]

const network = {
  async resolve(name) {
    if (!ADDRESSES[name]) throw Object.assign(new Error('no such name'), { code: 'ENOTFOUND' })
    return [{ address: ADDRESSES[name], family: 4 }]
  },
  async connect([{ address }]) {
    dialled.push(address)
    if (address !== ADDRESSES['proxy.test']) throw Object.assign(new Error('no route'), { code: 'ENETUNREACH' })
    const socket = connect(proxy.address().port, '127.0.0.1')
    await once(socket, 'connect')
    return socket
  },
}

beforeAll(async () => {
  const { key, cert } = await selfSigned('unresolved.test')
  ca = cert
  server = createTlsServer({ key, cert }, (request, response) => response.end(`hello ${Object.keys(request.headers)}`))
  proxy.on('connect', ({ url, headers }, client) => {
    tunnels.push(url)
    if (headers['proxy-authorization'] !== `Basic ${btoa('me:p@ss')}`) return client.end('HTTP/1.1 407 Who\r\n\r\n')
    const onward = connect(server.address().port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'))
    for (const socket of [client, onward]) socket.on('error', () => {})
    client.pipe(onward).pipe(client)
  })
  await Promise.all([proxy, server].map((listener) => once(listener.listen(0, '127.0.0.1'), 'listening')))
})
afterAll(() => [proxy, server].map((listener) => listener.close()))
beforeEach(() => {
  ;[tunnels, dialled] = [[], []]
  for (const name of ['https_proxy', 'no_proxy', 'NO_PROXY']) vi.stubEnv(name, '')
  vi.stubEnv('HTTPS_PROXY', 'http://me:p%40ss@proxy.test:3128')
})
afterEach(() => void vi.unstubAllEnvs())

async function get(url: string, allowPrivate = false) {
  const dispatcher = new Agent({ connect: guardedConnector({ allowPrivate, ca, network }) })
  const answer = await request(url, { dispatcher }).then(({ body }) => body.text(), causeOf)
  await dispatcher.destroy()
  return answer
}

test("a server that only the proxy can find is reached through it, and never sees the proxy's password", async () => {
  const answer = await get('https://unresolved.test:8443/mcp')
  expect([answer.startsWith('hello'), answer.includes('proxy-'), tunnels]).toEqual([
    true,
    false,
    ['unresolved.test:8443'],
  ])
})

test("wherever the proxy connects, the server's certificate is checked", async () => {
  expect([await get('https://public.test'), tunnels]).toEqual([
    expect.stringContaining('certificate'),
    ['public.test:443'],
  ])
})

test.each([
  ['https://lan.test', false, 'allow_private'],
  ['https://10.0.0.1', false, 'allow_private'],
  ['https://wiki.internal', false, 'allow_private'],
  ['https://link-local.test', true, 'never dialled'],
  ['http://public.test', true, 'needs https'],
])('the address rules hold for %s', async (url, allowPrivate, cause) => {
  expect([await get(url, allowPrivate), dialled]).toEqual([expect.stringContaining(cause), []])
})

test('a host in NO_PROXY, and plain http, are dialled directly', async () => {
  vi.stubEnv('NO_PROXY', 'public.test')
  await Promise.all([get('https://public.test'), get('http://lan.test', true)])
  expect(dialled.sort()).toEqual(['10.0.0.1', '93.184.216.34'])
})

test('a proxy that refuses is named as the cause, without its address', async () => {
  vi.stubEnv('HTTPS_PROXY', 'proxy.test:3128')
  expect(await get('https://public.test')).toBe('the proxy in HTTPS_PROXY answered HTTP 407')
})

test.each([
  ['*', 'a.test', true],
  ['other.test, .A.test\r', 'mcp.a.test', true],
  ['*.a.test', 'mcp.a.test', true],
  ['a.test', 'mega.test', false],
  ['a.test:443', 'a.test', true],
  ['a.test:8443', 'a.test', false],
  ['10.0.0.0/8', '10.1.2.3', true],
  ['10.0.0.0/8,::1', '::1', true],
])('NO_PROXY=%s and %s', (NO_PROXY, host, isExempt) => {
  expect(proxyFor(host, 443, { HTTPS_PROXY: 'proxy.test', NO_PROXY }) === undefined).toBe(isExempt)
})
