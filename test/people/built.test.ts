import { afterAll, expect, test } from 'vitest'
import { TempHome } from '../support/cli.ts'
import { RpcCaller } from '../support/rpc.ts'
import { Browser } from './browser.ts'
import { CLIENT, startIdentityProvider } from './identity-provider.ts'
import { oauthClient } from './oauth-client.ts'

// Bundling and other runtimes can break the libraries in ways that the source never shows.
const home = new TempHome()
const gateway = await home.serve()
const provider = await startIdentityProvider(`${gateway.url}/v1/sso/callback`)

afterAll(() => {
  provider.stop()
  return home.remove()
})

test('the built program signs a person in, connects their client, and ends both when they are removed', async () => {
  await home.ok(['people', 'add', 'mia', '--role', 'member', '--email', 'mia@example.org', '--budget', '1/day'])
  const flags = ['--issuer', provider.issuer, '--client-id', CLIENT.client_id, '--client-secret-env', 'SECRET']
  await home.ok(['sso', 'set', ...flags], { env: { SECRET: CLIENT.client_secret } })
  provider.identity.email = 'mia@example.org'
  const browser = new Browser()
  let url = new URL('/v1/sso/start', gateway.url)
  while (!url.hash) url = await browser.next(url)
  expect(url.hash).toMatch(/^#sign-in=/)

  const client = oauthClient({ url: gateway.url, ...(await home.json(['session', '--as', 'mia'])) })
  const first = await client.connect({ resource: `${gateway.url}/v1/mcp` })
  const { access_token, refresh_token } = await client.refresh(first.refresh_token)
  const ping = async () => (await new RpcCaller(`${gateway.url}/v1/mcp`, access_token).request('ping')).status
  expect(await ping()).toBe(200)
  expect(await home.json(['people', 'remove', 'mia'])).toMatchObject({ keys_revoked: 1 })
  expect([await ping(), (await client.refresh(refresh_token)).error]).toEqual([401, 'invalid_grant'])
  expect(gateway.stderr + gateway.stdout).not.toMatch(/oidc-provider|"error"/)
})
