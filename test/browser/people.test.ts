// A team's first day, with a real provider, a real server and the official clients.

import { Client as ClientV2, StreamableHTTPClientTransport as TransportV2 } from '@modelcontextprotocol/client'
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport as TransportV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { afterAll, afterEach, expect, onTestFinished, test, vi } from 'vitest'
import { startProtectedServer } from '../oauth/protected-server.ts'
import { CLIENT, startIdentityProvider } from '../people/identity-provider.ts'
import { startEverything } from '../support/cli.ts'
import { serveOnLoopback } from '../support/loopback.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startPortal } from './portal.ts'

vi.setConfig({ testTimeout: 90_000 })

const [portal, everything] = await Promise.all([startPortal({ isOnLan: false }), startEverything()])
const { page, home, gateway, open, button, field, section, sees, submit, audit, api } = portal
const provider = await startIdentityProvider(`${gateway.url}/v1/sso/callback`)
const callback = await serveOnLoopback((_, response) => response.end('Connected'))
await api('POST', 'mcp-servers', {
  name: 'everything',
  url: everything.url,
  allow_private: true,
  require_approval_for: ['get-sum'],
})

afterEach(() => expect(portal.complaints().filter((text) => !text.startsWith('http://127.0.0.1:'))).toEqual([]))
afterAll(async () => {
  for (const server of [provider, callback]) server.stop()
  await Promise.all([portal.stop(), everything.stop()])
})

const sections = () => page.getByRole('navigation', { name: 'Sections' }).getByRole('link').allTextContents()

async function signInAs(name?: string) {
  await page.goto('about:blank')
  await page.goto((await home.json(['portal', ...(name ? ['--as', name] : [])])).url)
  await button('Sign out').waitFor()
}

/** A client that knows only the URL. `consent` acts in the browser that it opens. */
async function connect([Client, Transport, options], url: string, name: string, consent: () => Promise<void>) {
  const saved = {}
  const authProvider = {
    redirectUrl: callback.url,
    clientMetadata: {
      client_name: name,
      redirect_uris: [callback.url],
      token_endpoint_auth_method: 'none',
      grant_types: ['authorization_code', 'refresh_token'],
    },
    redirectToAuthorization: (address) => Object.assign(saved, { address }),
  }
  for (const item of ['clientInformation', 'tokens', 'codeVerifier', 'discoveryState']) {
    authProvider[item] = () => saved[item]
    authProvider[`save${item[0].toUpperCase()}${item.slice(1)}`] = (value) => Object.assign(saved, { [item]: value })
  }
  const newClient = () => new Client({ name, version: '1.0.0' }, options)
  const newTransport = () => new Transport(new URL(url), { authProvider })
  const refused = newTransport()
  await expect(newClient().connect(refused)).rejects.toThrow(/unauthorized/i)
  await page.goto(saved.address.href)
  await consent()
  await page.waitForURL(`${callback.url}?*`)
  const answer = new URL(page.url()).searchParams
  await refused.finishAuth(Client === ClientV1 ? answer.get('code') : answer)
  const client = newClient()
  await client.connect(newTransport())
  onTestFinished(() => client.close())
  return { client, saved }
}

test('someone alone adds the URL, signs in, clicks Allow, and sees nothing of people', async () => {
  const url = `${gateway.url.replace('127.0.0.1', 'localhost')}/v1/mcp/servers/everything`
  const { client } = await connect([ClientV2, TransportV2], url, 'Laptop', async () => {
    await sees('A client asks to connect')
    await page.goto((await home.json(['portal'])).url)
    await sees('A program on this device')
    await audit()
    await button('Allow').click()
  })
  expect((await client.callTool({ name: 'echo', arguments: { message: 'hi' } })).content[0].text).toBe('Echo: hi')
  await open('#/keys')
  await sees('Signed-in client')
  expect(await page.getByRole('link', { name: 'People' }).count()).toBe(0)
})

test('an admin adds people and the provider', async () => {
  await home.ok(['people', 'add', 'ann', '--role', 'approver'])
  await home.ok(['people', 'add', 'aud', '--role', 'auditor'])
  await api('POST', 'policies', { name: 'basic', allowed_tools: ['echo', 'get-sum'] })
  await signInAs()
  await section('Keys')
  await page.getByRole('link', { name: 'People' }).click()
  await button('Set up').click()
  await field('Issuer').fill(provider.issuer)
  await field('Client id').fill(CLIENT.client_id)
  await field('Client secret').fill(CLIENT.client_secret)
  await audit()
  await submit('Save')
  await sees(provider.issuer)
  await audit()
  await button('Add person').click()
  await field('Name').fill('mia')
  await field('Email').fill('mia@example.org')
  await field('Budget').fill('5')
  await audit()
  await submit('Add')
  await sees('sablegw portal --as mia')
  await audit()
  expect(await home.json(['people', 'show', 'mia'])).toMatchObject({ role: 'member', budget_micro_usd: 5e6 })
  await button('Sign out').click()
})

test('the provider lets in a listed person, and tells an unlisted one why not', async () => {
  const signIn = () => page.getByRole('link', { name: 'Sign in with your team’s account' }).click()
  provider.identity.email = 'stranger@example.org'
  await signIn()
  await sees('Nobody on this gateway has your email address')
  await audit()
  provider.identity.email = 'mia@example.org'
  await open('#/')
  await signIn()
  await sees('Bounds of all your keys')
  expect(await sections()).toEqual(['Overview', 'Keys', 'Activity', 'Verify'])
  await audit()
})

test.each([
  ['v1', [ClientV1, TransportV1]],
  ['v2', [ClientV2, TransportV2]],
  ['v2, negotiating', [ClientV2, TransportV2, { versionNegotiation: { mode: 'auto' } }]],
])('the %s client signs in, refreshes, and is cut off by a revocation', async (name, kind) => {
  const { client, saved } = await connect(kind, `${gateway.url}/v1/mcp`, name, async () => {
    await field('Policy').selectOption('basic')
    await field('Budget').fill('1')
    await audit()
    await button('Allow').click()
  })
  const echo = () => client.callTool({ name: 'everything__echo', arguments: { message: 'hi' } })
  const key = await api('GET', `keys/${encodeURIComponent(name)}`)
  expect(key).toMatchObject({ owner_name: 'mia', policy_name: 'basic', budget_micro_usd: 1e6 })
  expect((await echo())._meta.sable_receipt).toMatchObject({ key_id: key.id, person_id: key.owner_id })

  // The gateway answers a token that it does not know as it does one that has expired.
  const first = saved.tokens
  saved.tokens = { ...first, access_token: 'x'.repeat(43) }
  expect((await echo()).content[0].text).toBe('Echo: hi')
  expect(saved.tokens.refresh_token).not.toBe(first.refresh_token)

  await open(`#/keys?id=${key.id}`)
  await button('Revoke').click()
  await submit('Revoke')
  await expect(echo()).rejects.toThrow()
  expect((await api('GET', `receipts?kind=mcp_call&key=${key.id}`)).data).toHaveLength(2)
})

test("a member makes a key and tries a tool, and an approver decides the member's call from its link", async () => {
  await section('Keys')
  await button('Create key').click()
  await field('Name').fill('script')
  await button('Create').click()
  const key = await page.getByText(/^sk-sable_/).textContent()
  await submit('Done')
  await page.getByRole('link', { name: 'script' }).click()
  await button('Try a tool').click()
  await field('Tool').selectOption('echo')
  await field('Arguments').fill('{"message": "tried"}')
  await button('Call').click()
  await sees('Echo: tried')
  await audit()
  await button('Close').click()
  await audit()
  await section('Activity')
  await button('echo').first().waitFor()
  await audit()

  await signInAs('ann')
  const caller = new RpcCaller(`${gateway.url}/v1/mcp`, key)
  const calling = caller.call('everything__get-sum', { a: 1, b: 2 })
  await expect.poll(async () => (await api('GET', 'approvals')).data).toHaveLength(1)
  await open(`#/approvals?id=${(await api('GET', 'approvals')).data[0].id}`)
  await page.getByText('Approve for a while').click()
  await field('Approve').selectOption('3600')
  await audit()
  await button('Approve for 1 h').click()
  expect((await calling).receipt.approval.approved_by).toBe('ann')
  expect((await caller.call('everything__get-sum', { a: 2, b: 2 })).receipt.status).toBe('ok')
  await section('Approvals')
  await sees('Standing approvals')
  await audit()
  await button('Withdraw').click()
  await expect.poll(async () => (await api('GET', 'approvals/standing')).data).toEqual([])
})

test('a person connects their own account by OAuth or by token, and an admin logs in to a shared server', async () => {
  const [own, shared] = [await startProtectedServer(), await startProtectedServer()]
  for (const server of [own, shared]) onTestFinished(server.stop)
  await api('POST', 'mcp-servers', { name: 'own', url: own.mcp.url, allow_private: true, per_person: true })
  await api('POST', 'mcp-servers', { name: 'shared', url: shared.mcp.url, allow_private: true })
  const caller = new RpcCaller(
    `${gateway.url}/v1/mcp/servers/own`,
    (await api('POST', 'keys', { name: 'hers', owner: 'mia' })).key,
  )
  const refusal = await caller.call('whoami')
  expect(refusal.code).toBe('upstream_auth')

  await signInAs('mia')
  await page.goto(/http:\S+#\/accounts/.exec(refusal.message)[0])
  await sees('Not connected')
  await audit()
  await button('Log in').click()
  await sees('You are logged in to own, and it answers')
  await audit()
  expect((await caller.call('whoami')).receipt.status).toBe('ok')
  await page.getByRole('link', { name: 'Go to your page' }).click()
  await button('Disconnect').click()
  await submit('Disconnect')
  expect((await caller.call('whoami')).code).toBe('upstream_auth')
  await button('Give a token').click()
  await field('Token').fill(own.secrets[0])
  await submit('Connect')
  expect((await caller.call('whoami')).receipt.status).toBe('ok')

  await signInAs()
  await open('#/servers?id=shared')
  await sees('Failing since')
  await button('Log in').click()
  await audit()
  await page.getByRole('dialog').getByRole('button', { name: 'Log in' }).click()
  await page.getByRole('link', { name: 'Go to its page' }).click()
  await sees('Logged in with OAuth')
  await sees('whoami')
})

test('an auditor reads every page, and is offered no change', async () => {
  await signInAs('aud')
  expect(await sections()).toEqual(['Overview', 'Servers', 'Keys', 'Activity', 'Verify'])
  const offered = new Set()
  for (const fragment of [
    '',
    'servers',
    'servers?id=everything',
    'keys',
    'keys?id=script',
    'policies',
    'mandates',
    'people',
    'people?id=mia',
    'approvals',
  ]) {
    await page.goto('about:blank')
    await open(`#/${fragment}`)
    await page.waitForLoadState('networkidle')
    for (const text of await page.locator('main button').allTextContents()) offered.add(text)
  }
  expect([...offered].filter(Boolean)).toEqual(['Suggest a policy'])
})
