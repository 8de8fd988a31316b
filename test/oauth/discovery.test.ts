// Every name resolves through a table and every connection goes to one mock on loopback, whatever the guard decides.
import { once } from 'node:events'
import { connect } from 'node:net'
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest'
import { newServer } from '../../src/admin/servers/defaults.ts'
import { beginAuthorization, explainLoginFailure } from '../../src/upstream/oauth/authorize.ts'
import { discover } from '../../src/upstream/oauth/discovery.ts'
import { guardedFetch } from '../../src/upstream/oauth/guarded-fetch.ts'
import { serveOnLoopback } from '../support/loopback.ts'

const ADDRESSES = { 'mcp.test': '10.0.0.1', 'login.test': '10.0.0.2', 'link-local.test': '169.254.1.1' }
const BARRED = 'http://link-local.test'
let mock: Awaited<ReturnType<typeof serveOnLoopback>>
let dialled: Set<string>
let seen: { url: string; headers: object }[]
let world: { challenge: string; resource: object; authority: object | string; redirect?: string }

const network = {
  resolve: async (name) => [{ address: ADDRESSES[name], family: 4 }],
  async connect([{ address }]) {
    dialled.add(address)
    const socket = connect(Number(new URL(mock.url).port), '127.0.0.1')
    await once(socket, 'connect')
    return socket
  },
}
const site = (allow_private = true) => ({
  server: { ...newServer('hosted'), allow_private },
  target: { transport: 'http', url: 'http://mcp.test/mcp?key=in-the-query', headers: { 'x-api-key': 'in-a-header' } },
  network,
})

beforeAll(async () => {
  mock = await serveOnLoopback(({ url, headers }, response) => {
    seen.push({ url, headers })
    if (url.startsWith('/mcp'))
      response.writeHead(401, { 'www-authenticate': `Bearer resource_metadata="${world.challenge}"` }).end()
    else if (url === '/resource') response.end(JSON.stringify(world.resource))
    else if (world.redirect) response.writeHead(307, { location: world.redirect }).end()
    else response.end(typeof world.authority === 'string' ? world.authority : JSON.stringify(world.authority))
  })
})
afterAll(() => mock.stop())
beforeEach(() => {
  dialled = new Set()
  seen = []
  world = {
    challenge: 'http://mcp.test/resource',
    resource: {
      resource: 'http://mcp.test/mcp',
      authorization_servers: ['http://login.test'],
      scopes_supported: ['a', 'b'],
    },
    authority: {
      issuer: 'http://login.test',
      authorization_endpoint: 'http://login.test/authorize',
      token_endpoint: 'https://login.test/token',
      response_types_supported: ['code'],
      code_challenge_methods_supported: ['S256'],
    },
  }
})

async function failureOfLogin() {
  return discover(site())
    .then((found) => beginAuthorization(site(), found, { redirectUrl: 'http://127.0.0.1:1/', state: 's' }))
    .then(() => 'it got to the browser')
    .catch(explainLoginFailure)
}

test("discovery finds the authorization server, and shows it none of the server's credentials", async () => {
  expect(await discover(site())).toMatchObject({ demandsLogin: true, resource: 'http://mcp.test/mcp', scope: 'a b' })
  expect([...dialled]).toEqual(['10.0.0.1', '10.0.0.2'])
  expect(JSON.stringify(seen.slice(1))).not.toMatch(/in-the-query|in-a-header/)
})

test.each([
  ['resource metadata', () => Object.assign(world, { challenge: `${BARRED}/resource` })],
  ['authorization server', () => Object.assign(world.resource, { authorization_servers: [BARRED] })],
  ['authorization endpoint', () => Object.assign(world.authority, { authorization_endpoint: `${BARRED}/a` })],
  ['token endpoint', () => Object.assign(world.authority, { token_endpoint: 'https://link-local.test/t' })],
  ['registration endpoint', () => Object.assign(world.authority, { registration_endpoint: `${BARRED}/r` })],
])('the %s must pass the address guard', async (_, arrange) => {
  arrange()
  expect(await failureOfLogin()).toMatch(/^link-local\.test cannot be reached: .*never dialled/)
  expect(dialled).not.toContain(ADDRESSES['link-local.test'])
})

test('a public server cannot send the gateway to a private address', async () => {
  const failure = await guardedFetch(site(false))('https://login.test/token').catch(explainLoginFailure)
  expect([failure, dialled.size]).toEqual([expect.stringContaining('allow_private'), 0])
})

test.each([
  ['a redirect elsewhere', () => Object.assign(world, { redirect: `${BARRED}/x` }), 'no OAuth metadata'],
  ['no PKCE', () => Object.assign(world.authority, { code_challenge_methods_supported: undefined }), 'PKCE'],
  ['another issuer', () => Object.assign(world.authority, { issuer: 'http://mcp.test' }), 'issuer'],
  ['another resource', () => Object.assign(world.resource, { resource: 'http://login.test/api' }), 'another server'],
  ['no registration', () => {}, '--client-id'],
  ['a page of HTML', () => Object.assign(world, { authority: '<html>' }), 'malformed'],
  ['an endless document', () => Object.assign(world, { authority: ' '.repeat(2 << 20) }), 'MAX_SIZE'],
])('%s stops the login with its cause', async (_, arrange, cause) => {
  arrange()
  expect(await failureOfLogin()).toContain(cause)
  expect(dialled).not.toContain(ADDRESSES['link-local.test'])
})
