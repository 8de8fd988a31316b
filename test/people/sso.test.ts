import { expect, onTestFinished, test } from 'vitest'
import { failure, useApi } from '../admin/api.ts'
import { tokenOf } from '../http/support.ts'
import { freePort } from '../support/cli.ts'
import { Browser } from './browser.ts'
import { CLIENT, startIdentityProvider } from './identity-provider.ts'

const api = useApi()

async function useProvider(options?: object) {
  const provider = await startIdentityProvider((await api.ok('GET /v1/sso')).redirect_uri, options)
  onTestFinished(provider.stop)
  await api.ok('POST /v1/sso', { issuer: provider.issuer, ...CLIENT })
  await api.ok('POST /v1/people', { name: 'kim', role: 'auditor', email: 'Kim@example.org' })
  provider.identity.email = 'kim@EXAMPLE.org'
  return provider
}

/** Goes to the provider and back, and stops at the gateway's callback. */
async function returnFromProvider(browser: Browser) {
  let url = new URL((await api.ok('GET /v1/sign-in', undefined, '')).sso_url)
  while (url.pathname !== '/v1/sso/callback') url = await browser.next(url)
  return url
}

async function signIn(browser = new Browser()) {
  return browser.next(await returnFromProvider(browser))
}

test.each([
  ['the address at its userinfo endpoint', {}],
  ['the address in the ID token, and the secret in the body', { inIdToken: true, method: 'client_secret_post' }],
])('a listed person signs in through a provider with %s', async (_, options) => {
  await useProvider(options)
  const browser = new Browser()
  const body = JSON.stringify({ token: tokenOf((await signIn(browser)).href) })
  const { csrf_token } = await (await browser.fetch(`${api.url}/v1/sign-in`, { method: 'POST', body })).json()
  const me = await browser.fetch(`${api.url}/v1/me`, { headers: { 'x-sable-csrf': csrf_token } })
  expect(await me.json()).toMatchObject({ role: 'auditor', person: { name: 'kim' } })
  expect((await api.changes()).slice(-2)).toMatchObject([
    { action: 'portal.sso', actor: 'kim' },
    { action: 'portal.sign_in', actor: 'kim' },
  ])
  expect(api.files().includes(CLIENT.client_secret)).toBe(false)
})

test('an address that is unverified, unlisted, only alike, or of a removed person does not get in', async () => {
  const { identity } = await useProvider()
  const outcome = async (claims) => {
    Object.assign(identity, claims)
    return (await signIn()).hash
  }
  for (const email_verified of [false, undefined, 'false']) {
    expect(await outcome({ email_verified })).toBe('#sign-in-failed=unverified')
  }
  for (const email of ['other@example.org', '\u212aim@example.org']) {
    expect(await outcome({ email, email_verified: true })).toBe('#sign-in-failed=unlisted')
  }
  await api.ok('DELETE /v1/people/kim')
  expect(await outcome({ email: 'kim@example.org' })).toBe('#sign-in-failed=unlisted')
})

test("the provider's answer works only in the browser that asked, and once", async () => {
  await useProvider()
  const [browser, other] = [new Browser(), new Browser()]
  const callback = await returnFromProvider(browser)
  await returnFromProvider(other)
  expect((await other.next(callback)).hash).toBe('#sign-in-failed=expired')
  expect((await browser.next(callback)).hash).toMatch(/^#sign-in=/)
  expect((await browser.next(callback)).hash).toBe('#sign-in-failed=expired')
})

test('a provider that is not sound is not saved, and a secret does not follow a new client', async () => {
  const { issuer } = await useProvider()
  const set = (fields) => api.send('POST /v1/sso', { issuer, client_id: CLIENT.client_id, ...fields })
  expect(await set({ issuer: 'http://id.invalid' })).toEqual(failure(400, /Invalid issuer: must be an https URL/))
  expect(await set({ issuer: `${issuer}/elsewhere` })).toEqual(failure(502, /discovery document/))
  expect(await set({ issuer: `http://127.0.0.1:${await freePort()}` })).toEqual(
    failure(502, /cannot be reached: .*refused/),
  )
  expect((await set({})).body).toMatchObject({ issuer, has_client_secret: true })
  expect((await set({ client_id: 'another' })).body.has_client_secret).toBe(false)
  await api.ok('DELETE /v1/sso')
  expect((await api.ok('GET /v1/sign-in', undefined, '')).sso_url).toBeNull()
})
