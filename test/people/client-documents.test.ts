import { once } from 'node:events'
import { createServer } from 'node:https'
import { afterAll, beforeEach, expect, test, vi } from 'vitest'
import { LIMITS } from '../../src/http/oauth/limits.ts'
import { systemNetwork } from '../../src/upstream/address/network.ts'
import { skipHours, useApi } from '../admin/api.ts'
import { selfSigned } from '../support/certificate.ts'
import { oauthClient, REDIRECT } from './oauth-client.ts'

const tls = await selfSigned('client.example')

// The guard is the real one. It only learns to trust this test's certificate.
vi.mock(import('../../src/upstream/address/guarded-connector.ts'), async (original) => {
  const { guardedConnector } = await original()
  return { guardedConnector: (options) => guardedConnector({ ...options, ca: tls.cert }) }
})

const documentOf = (name: string, fields = {}) =>
  JSON.stringify({
    client_id: `https://client.example/${name}`,
    client_name: 'Chat',
    redirect_uris: [REDIRECT],
    ...fields,
  })
const DOCUMENTS = {
  '/good': documentOf('good'),
  '/posing': documentOf('good'),
  '/large': documentOf('large', { client_name: 'x'.repeat(100_000) }),
}
const site = createServer(tls, ({ url }, response) =>
  url === '/moved' ? response.writeHead(302, { location: '/good' }).end() : response.end(DOCUMENTS[url]),
).listen(0, '127.0.0.1')
await once(site, 'listening')
afterAll(() => site.close())

/** Whatever it is asked to dial, this dials the test's own port. */
const dialled: string[] = []
const network = {
  resolve: async (name) => [{ address: name === 'client.example' ? '93.184.216.34' : '10.0.0.1', family: 4 }],
  connect([{ address }]) {
    dialled.push(address)
    return systemNetwork.connect([{ address: '127.0.0.1', family: 4 }], site.address().port)
  },
}
const api = useApi({ network })
const clientAt = (id: string) => Object.assign(oauthClient(api), { id })

beforeEach(() => {
  dialled.length = 0
})

test('a client that is known by its document connects without registering', async () => {
  const client = clientAt('https://client.example/good')
  const { refresh_token } = await client.connect({ resource: `${api.url}/v1/mcp` })
  expect(await client.refresh(refresh_token)).toHaveProperty('access_token')
  expect(await api.ok('GET /v1/keys/Chat')).toMatchObject({ client_id: client.id })
  expect(dialled).toEqual(['93.184.216.34'])
})

test("strangers' documents are fetched only so often, which does not hold up a client that was allowed", async () => {
  vi.spyOn(LIMITS, 'documentFetchesPerMinute', 'get').mockReturnValue(2)
  const client = clientAt('https://client.example/good')
  const { refresh_token } = await client.connect({ resource: `${api.url}/v1/mcp` })
  for (const n of [1, 2, 3]) await fetch(clientAt(`https://client.example/${n}`).authorizeUrl())
  expect(dialled).toHaveLength(2)
  skipHours(1)
  expect(await client.refresh(refresh_token)).toHaveProperty('access_token')
  expect(dialled).toHaveLength(3)
})

test('a document that names another client, is too large or has moved is refused', async () => {
  for (const name of ['posing', 'large', 'moved']) {
    const client = clientAt(`https://client.example/${name}`)
    const answer = await client.browser.fetch(client.authorizeUrl())
    expect([answer.status, await answer.text()], name).toEqual([400, expect.stringContaining('metadata document')])
  }
})

test('no private address is dialled for a document', async () => {
  for (const id of ['https://intranet.example/good', `https://127.0.0.1:${site.address().port}/good`]) {
    const client = clientAt(id)
    expect((await client.browser.fetch(client.authorizeUrl())).status).toBe(400)
  }
  expect(dialled).toEqual([])
})
