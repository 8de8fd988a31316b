import { afterAll, expect, test } from 'vitest'
import { CLIENT, startIdentityProvider } from '../people/identity-provider.ts'
import { oauthClient } from '../people/oauth-client.ts'
import { TempHome } from '../support/cli.ts'
import { serveOnLoopback } from '../support/loopback.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startUpstream } from '../support/upstream.ts'
import { startFirefox } from './firefox.ts'

const home = new TempHome()
const [gateway, firefox, upstream] = await Promise.all([home.serve(), startFirefox(), startUpstream()])
const provider = await startIdentityProvider(`${gateway.url}/v1/sso/callback`)
const callback = await serveOnLoopback((_, response) => response.end('Connected'))

afterAll(async () => {
  for (const server of [provider, upstream, callback]) server.stop()
  await Promise.all([firefox.stop(), home.remove()])
})

test("in Firefox on a phone, a notice's link leads through the provider to the call, and one tap approves it", async () => {
  await home.ok(['servers', 'add', 'mock', upstream.url, '--allow-private', '--all-tools', '--approve', 'echo'])
  await home.ok(['people', 'add', 'ann', '--role', 'approver', '--email', 'ann@example.org', '--budget', '1'])
  const flags = ['--issuer', provider.issuer, '--client-id', CLIENT.client_id, '--client-secret-env', 'SECRET']
  await home.ok(['sso', 'set', ...flags], { env: { SECRET: CLIENT.client_secret } })
  provider.identity.email = 'ann@example.org'
  const { key } = await home.json(['keys', 'create', 'agent'])
  const calling = new RpcCaller(`${gateway.url}/v1/mcp/servers/mock`, key).call('echo', { to: 'everyone' })
  const waiting = async () => (await home.json(['approvals', 'list'])).data
  await expect.poll(waiting).toHaveLength(1)

  await firefox.resize({ width: 375, height: 740 })
  await firefox.open(`${gateway.url}/#/approvals?id=${(await waiting())[0].id}`)
  await firefox.press('Sign in with your team’s account')
  await firefox.sees('"to": "everyone"')
  await firefox.press('Approve')
  expect((await calling).receipt.approval.approved_by).toBe('ann')
}, 90_000)

test('in Firefox, a link signs in and a client is allowed', async () => {
  await firefox.open((await home.json(['portal'])).url)
  await firefox.sees('Servers')
  const client = oauthClient(gateway)
  await client.register({ redirect_uris: [callback.url] })
  await firefox.open(client.authorizeUrl({ redirect_uri: callback.url }))
  await firefox.press('Allow')
  await firefox.sees('Connected')
  const code = new URL(await firefox.evaluate('location.href')).searchParams.get('code')
  expect(await client.exchange(code, { redirect_uri: callback.url })).toHaveProperty('access_token')
}, 90_000)
