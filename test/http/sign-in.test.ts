import { afterAll, expect, test, vi } from 'vitest'
import { makeSignInLink, signIn } from '../../src/admin/sign-in/links.ts'
import { TempHome } from '../support/cli.ts'
import { openHome, storedBytes } from '../support/home.ts'
import { ask, bearer, tokenOf } from './support.ts'

const home = new TempHome()
const gateway = await home.serve()
const admin = { store: await openHome(home.path), actor: 'test', isLocal: true }

afterAll(async () => {
  await admin.store.close()
  await home.remove()
})

const newToken = async () => tokenOf((await makeSignInLink(admin)).url)
const spend = (token, headers = {}) => ask(`${gateway.url}/v1/sign-in`, { body: { token }, headers })
const listKeys = async (headers) => (await ask(`${gateway.url}/v1/keys`, { headers })).status

async function signedIn() {
  const { headers, json } = await spend(await newToken())
  return { cookie: headers['set-cookie'][0].split(';')[0], 'x-sable-csrf': json.csrf_token }
}

test('the portal command prints a link whose token is in the fragment, and works once', async () => {
  const link = (await home.ok(['portal'])).stdout.trim()
  expect(link.split('#')[0]).toBe(`${gateway.url}/`)
  const answers = await Promise.all(Array.from({ length: 5 }, () => spend(tokenOf(link))))
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 401, 401, 401, 401])
  expect(answers.filter(({ headers }) => headers['set-cookie'])).toHaveLength(1)
})

test('the cookie is HttpOnly and SameSite, named for the port, and Secure when the page is on https', async () => {
  const { host, port } = new URL(gateway.url)
  const cookieFrom = async (origin) => (await spend(await newToken(), { origin })).headers['set-cookie'][0]
  expect(await cookieFrom(gateway.url)).toMatch(
    new RegExp(`^sablegw${port}=[\\w-]+; Max-Age=604800; HttpOnly; SameSite=Strict$`),
  )
  expect(await cookieFrom(`https://${host}`)).toContain('; Secure')
})

test('the cookie and the header open the API only together, for reads too', async () => {
  const [{ cookie, 'x-sable-csrf': csrf }, other] = [await signedIn(), await signedIn()]
  expect(await listKeys({ cookie, 'x-sable-csrf': csrf })).toBe(200)
  expect(await listKeys({ cookie })).toBe(401)
  expect(await listKeys({ 'x-sable-csrf': csrf })).toBe(401)
  expect(await listKeys({ cookie, 'x-sable-csrf': other['x-sable-csrf'] })).toBe(401)
  expect(await listKeys(bearer(cookie.split('=')[1] + csrf))).toBe(401)
})

test('a change needs the header and the right origin, and is recorded as the portal’s', async () => {
  const headers = await signedIn()
  const create = (name, sent) => ask(`${gateway.url}/v1/keys`, { body: { name }, headers: sent })
  expect((await create('no-header', { cookie: headers.cookie })).status).toBe(401)
  expect((await create('other-port', { ...headers, origin: 'http://127.0.0.1:1' })).status).toBe(403)
  expect((await create('mine', { ...headers, origin: gateway.url })).status).toBe(200)
  expect((await admin.store.keys.all()).map(({ name }) => name)).toEqual(['mine'])
  const [last] = await admin.store.records.list({ newestFirst: true, limit: 1 })
  expect(last).toMatchObject({ action: 'key.create', actor: 'portal' })
})

test('no other token stands in for a link, nor a link for any other', async () => {
  const { token } = await home.json(['session'])
  expect((await spend(token)).status).toBe(401)
  expect((await spend(7)).json.error.message).toContain('token')
  expect(await listKeys(bearer(await newToken()))).toBe(401)
  expect(await listKeys({ 'x-sable-csrf': await newToken() })).toBe(401)
})

test('signing out ends that sign-in on the gateway, and revoke-all ends the rest', async () => {
  const [leaving, staying] = [await signedIn(), await signedIn()]
  const { headers } = await ask(`${gateway.url}/v1/sign-out`, { method: 'POST', headers: leaving })
  expect(headers['set-cookie'][0]).toContain('Max-Age=0')
  expect([await listKeys(leaving), await listKeys(staying)]).toEqual([401, 200])
  await home.ok(['session', '--revoke-all'])
  expect(await listKeys(staying)).toBe(401)
})

test('a link lasts ten minutes, and a sign-in seven days', async () => {
  const [link, portalToken] = [await newToken(), await signIn(admin.store, await newToken())]
  const now = Date.now()
  const clock = vi.spyOn(Date, 'now').mockReturnValue(now + 600_001)
  try {
    expect(await signIn(admin.store, link)).toBeUndefined()
    expect(await admin.store.adminTokens.scopeOf(portalToken)).toBe('portal')
    clock.mockReturnValue(now + 7 * 86_400_000 + 1)
    expect(await admin.store.adminTokens.scopeOf(portalToken)).toBeUndefined()
  } finally {
    clock.mockRestore()
  }
})

test('no token reaches the log or the disk', async () => {
  const [link, { cookie, 'x-sable-csrf': csrf }] = [await newToken(), await signedIn()]
  const kept = gateway.stderr + storedBytes(home.path)
  expect(kept).toContain('portal.sign_in')
  for (const secret of [link, cookie.split('=')[1], csrf, 'sign-in=']) expect(kept).not.toContain(secret)
})

test('the portal’s files come under a strict policy, and are revalidated', async () => {
  const types = {
    '': 'text/html',
    'main.js': 'javascript',
    'worker.js': 'javascript',
    'main.css': 'css',
    'icon.svg': 'svg',
  }
  for (const [name, type] of Object.entries(types)) {
    const { headers } = await ask(`${gateway.url}/${name}`)
    expect(headers['content-type']).toContain(type)
    expect(headers['content-security-policy']).toMatch(/^default-src 'none'(; [a-z-]+ '(self|none)')+$/)
    expect(headers['content-security-policy']).toContain("frame-ancestors 'none'")
    expect((await ask(`${gateway.url}/${name}`, { headers: { 'if-none-match': headers.etag } })).status).toBe(304)
  }
})
