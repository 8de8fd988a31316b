import { once } from 'node:events'
import { createServer } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { Agent, request } from 'undici'
import { describe, expect, onTestFinished, test } from 'vitest'
import { AddressRefused, checkUrl, classifyAddress, systemNetwork } from '../../src/upstream/address/guard.ts'
import { guardedConnector } from '../../src/upstream/address/guarded-connector.ts'
import { selfSigned } from '../support/certificate.ts'

const PUBLIC = '93.184.216.34'
const resolved = (addresses) => addresses.map((address) => ({ address, family: address.includes(':') ? 6 : 4 }))

/** Gives each answer in turn, notes what it is asked to dial, and only ever dials the test's own loopback port. */
function fakeNetwork(answers, loopbackPort?) {
  const dialled = []
  return {
    dialled,
    async resolve() {
      const answer = answers.shift()
      if (!answer) throw Object.assign(new Error('no such name'), { code: 'ENOTFOUND' })
      return resolved(answer)
    },
    async connect(addresses, port) {
      dialled.push(...addresses.map(({ address }) => `${address} ${port}`))
      if (!loopbackPort) throw new Error('nothing should have been dialled')
      return systemNetwork.connect(resolved(['127.0.0.1']), loopbackPort)
    },
  }
}

async function listen(server, host = '127.0.0.1') {
  server.on('request', (_request, response) => response.setHeader('connection', 'close').end('hello'))
  await once(server.listen(0, host), 'listening')
  onTestFinished(() => server.close())
  return server.address().port
}

function client(options) {
  const dispatcher = new Agent({ connect: guardedConnector(options) })
  onTestFinished(() => dispatcher.destroy())
  return async (url) => (await request(url, { dispatcher })).body.text()
}

describe('classifyAddress', () => {
  const cases = {
    public: [
      ...[PUBLIC, '172.32.0.1', '100.128.0.1', '2606:4700::1111'],
      ...['::ffff:93.184.216.34', '64:ff9b::5db8:d822', '2002:5db8:d822::1'],
    ],
    private: [
      ...['127.0.0.1', '127.9.9.9', '10.0.0.1', '172.16.0.1', '192.168.1.1', '100.64.0.1', '198.18.0.1', '240.0.0.1'],
      ...['::1', 'fd7a:115c:a1e0::1', 'fec0::1', '2001:db8::1', '4000::1'],
      ...['::ffff:127.0.0.1', '::ffff:a00:1', '::7f00:1', '64:ff9b::a00:1', '2002:7f00:1::', '64:ff9b:1::5db8:d822'],
    ],
    forbidden: [
      ...['169.254.169.254', '169.254.170.2', '0.0.0.0', '0.1.2.3', '224.0.0.1', '255.255.255.255'],
      ...['100.100.100.200', '168.63.129.16', '192.0.0.192', 'fd00:ec2::254', 'fd00:ec2::23', 'fd20:ce::254'],
      ...['::', 'fe80::1', 'fe80::1%br-lan', 'ff02::1', '::ffff:0.0.0.0'],
      ...['::ffff:169.254.169.254', '::ffff:0:a9fe:a9fe', '::a9fe:a9fe', '::ffff:100.100.100.200'],
      ...['64:ff9b::a9fe:a9fe', '64:ff9b:1::a9fe:a9fe', '64:ff9b:1:a9fe:a9:fe00::', '2002:a9fe:a9fe::'],
      ...['2001:0:5db8:d822::5601:5601', '2606:4700::5efe:a9fe:a9fe'],
      ...['', 'localhost', '0x7f.1', '2130706433'],
    ],
  }
  const rows = Object.entries(cases).flatMap(([expected, addresses]) => addresses.map((ip) => [ip, expected]))

  test.each(rows)('%j is %s', (ip, expected) => {
    expect(classifyAddress(ip)).toBe(expected)
  })
})

describe('checkUrl', () => {
  test.each([
    ['https://mcp.test/', false, [[PUBLIC]]],
    ['https://mcp.test/', false, []],
    ['http://mcp.test/', true, []],
    ['http://mcp.test/', true, [['fe80::1', '192.168.1.5']]],
    ['http://[::1]:3000/', true, []],
  ])('%s (private allowed: %s) resolving to %j passes', async (url, allowPrivate, answers) => {
    await expect(checkUrl(new URL(url), allowPrivate, fakeNetwork(answers))).resolves.toBeUndefined()
  })

  test.each([
    ['http://mcp.test/', true, [[PUBLIC]], /needs https/],
    ['http://mcp.test/', false, [], /https.*--allow-private/],
    ['https://mcp.test/', false, [['fe80::1', '10.0.0.1']], /allow_private \(--allow-private\)/],
    ['https://0x7f.1/', false, [], /--allow-private/],
    ['https://mcp.test/', true, [['169.254.169.254']], /never dialled/],
    ['http://[::ffff:169.254.169.254]/', true, [], /never dialled/],
    ['ftp://mcp.test/', true, [[PUBLIC]], /must start with https/],
  ])('%s (private allowed: %s) resolving to %j is refused', async (url, allowPrivate, answers, message) => {
    const error = await checkUrl(new URL(url), allowPrivate, fakeNetwork(answers)).catch((refusal) => refusal)
    expect(error).toBeInstanceOf(AddressRefused)
    expect(error.message).toMatch(message)
    expect(error.message).not.toMatch(/mcp\.test|169|10\.0|93\./)
  })
})

describe('guardedConnector', () => {
  test.each([
    ['http://169.254.169.254/', true, []],
    ['https://[::1]/', false, []],
    ['https://mcp.test/', false, [['127.0.0.1']]],
    ['http://mcp.test/', true, [[PUBLIC]]],
  ])('dials nothing for %s (private allowed: %s) resolving to %j', async (url, allowPrivate, answers) => {
    const network = fakeNetwork(answers)
    await expect(client({ allowPrivate, network })(url)).rejects.toBeInstanceOf(AddressRefused)
    expect(network.dialled).toEqual([])
  })

  test('dials only permitted addresses, and checks again on each connection', async () => {
    const network = fakeNetwork([[PUBLIC, 'fe80::1', '10.0.0.1'], ['169.254.169.254']], await listen(createServer()))
    const get = client({ allowPrivate: true, network })
    expect(await get('http://mcp.test/')).toBe('hello')
    await expect(get('http://mcp.test/')).rejects.toBeInstanceOf(AddressRefused)
    expect(network.dialled).toEqual(['10.0.0.1 80'])
  })

  test.each([[['::1', '127.0.0.1']], [['127.0.0.1', '::1']]])('finds the server among %j', async (addresses) => {
    const port = await listen(createServer())
    const network = { ...systemNetwork, resolve: async () => resolved(addresses) }
    expect(await client({ allowPrivate: true, network })(`http://localhost:${port}/`)).toBe('hello')
  })

  test('reports a refused connection by its code', async () => {
    const server = createServer()
    const port = await listen(server)
    await once(server.close(), 'close')
    const get = client({ allowPrivate: true, network: fakeNetwork([], port) })
    await expect(get('http://127.0.0.1/')).rejects.toMatchObject({ code: 'ECONNREFUSED' })
  })

  describe('over TLS', async () => {
    const { cert: ca, key } = await selfSigned('mcp.test', '10.0.0.1')

    async function get(url, options) {
      const network = fakeNetwork([['10.0.0.1']], await listen(createTlsServer({ key, cert: ca })))
      return client({ allowPrivate: true, network, ...options })(url)
    }

    test.each(['https://mcp.test/', 'https://10.0.0.1/'])('trusts the extra CA for %s', async (url) => {
      expect(await get(url, { ca })).toBe('hello')
    })

    test.each(['https://other.test/', 'https://10.0.0.2/'])('checks the certificate against %s', async (url) => {
      await expect(get(url, { ca })).rejects.toMatchObject({ code: 'ERR_TLS_CERT_ALTNAME_INVALID' })
    })

    test('refuses a certificate from an unknown issuer', async () => {
      await expect(get('https://mcp.test/', {})).rejects.toMatchObject({ code: 'DEPTH_ZERO_SELF_SIGNED_CERT' })
    })
  })
})
