import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, beforeEach, expect, test } from 'vitest'
import { freePort, TempHome } from '../support/cli.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startUpstream } from '../support/upstream.ts'
import { logIn, OWN_CLIENT, startProtectedServer } from './protected-server.ts'

let home: TempHome
let hosted: Awaited<ReturnType<typeof startProtectedServer>>
let redirectUrl: string

beforeEach(async () => {
  home = new TempHome()
  redirectUrl = `http://127.0.0.1:${await freePort()}/back`
  hosted = await startProtectedServer({ redirectUrl })
  await home.ok(['servers', 'add', 'hosted', hosted.url, '--allow-private', '--all-tools'])
})
afterEach(async () => {
  await home.remove()
  hosted.stop()
})

async function serve(count = 1) {
  const { key } = await home.json(['keys', 'create', 'agent'])
  const gateways = await Promise.all(Array.from({ length: count }, () => home.serve()))
  return gateways.map(({ url }) => new RpcCaller(`${url}/v1/mcp/servers/hosted`, key))
}
const health = async () => (await home.json(['servers', 'list'])).data[0].health.problem

test('a login applies to the next call, and its tokens are in no answer, output or file', async () => {
  const [agent] = await serve()
  expect((await agent.call('whoami')).json.error.message).toContain('sablegw servers login hosted')

  const login = await logIn(home, 'hosted')
  expect(login).toMatchObject({ code: 0, stdout: expect.stringContaining('Logged in to hosted') })
  expect(Object.fromEntries(login.address.searchParams)).toMatchObject({
    code_challenge_method: 'S256',
    resource: hosted.url,
    scope: 'mcp offline_access',
  })
  expect(await health()).toBe(null)
  const { json, receipt } = await agent.call('whoami')
  expect([json.result.content[0].text, receipt.status]).toEqual(['owner with Bearer [sealed]', 'ok'])

  const files = readdirSync(home.path, { withFileTypes: true }).filter((entry) => entry.isFile())
  const exported = (await home.ok(['receipts', 'export'])).stdout
  expect(exported).toContain('server.login')
  const visible = [
    login.stdout,
    login.stderr,
    exported,
    ...files.map(({ name }) => readFileSync(join(home.path, name), 'latin1')),
  ].join()
  expect(hosted.secrets.map((secret) => visible.includes(secret))).toEqual([false, false])
})

test('on a machine without a browser the address is pasted, and one with another state is not taken', async () => {
  const login = await logIn(home, 'hosted', {
    async finish(url, running) {
      const stale = url.href.replace('state=', 'state=other')
      expect((await fetch(stale)).status).toBe(400)
      running.child.stdin.write(`${stale}\n`)
      await running.waitFor(/not from this login/)
      running.child.stdin.write(` ${url.href}\r\n`)
    },
  })
  expect(login.code).toBe(0)
})

test.each([
  ['another issuer', (query) => query.set('iss', 'http://127.0.0.1:1'), 'issuer'],
  ['no issuer', (query) => query.delete('iss'), 'issuer'],
  ['a refusal', (query) => query.delete('code') ?? query.set('error', 'access_denied'), '"access_denied"'],
])('a redirect with %s gets no token', async (_, alter, cause) => {
  const { code, stderr } = await logIn(home, 'hosted', { finish: (url) => alter(url.searchParams) ?? fetch(url) })
  expect([code, stderr, hosted.secrets]).toEqual([1, expect.stringContaining(cause), []])
})

test('a client registered by hand is used, and remembered for the next login', async () => {
  const args = ['--client-id', OWN_CLIENT.client_id, '--client-secret-env', 'SECRET', '--redirect-url', redirectUrl]
  for (const options of [{ args, env: { SECRET: OWN_CLIENT.client_secret } }, {}]) {
    const { code, address } = await logIn(home, 'hosted', options)
    expect([code, address.searchParams.get('client_id')]).toEqual([0, OWN_CLIENT.client_id])
  }
})

test('two gateways with many calls spend the refresh token once', async () => {
  await logIn(home, 'hosted')
  const agents = await serve(2)
  for (const round of [1, 2]) {
    await hosted.revokeAccessTokens()
    // The refresh is held until every call has met its 401.
    hosted.beforeToken = () => expect.poll(() => hosted.mcp.calls().length).toBe(40 * round - 20)
    const answers = await Promise.all(Array.from({ length: 20 }, (_, index) => agents[index % 2].call('whoami')))
    expect(answers.map(({ receipt }) => receipt.status)).toEqual(Array(20).fill('ok'))
    expect(hosted.refreshes).toBe(round)
  }
})

test('a refresh whose process died does not hold up the next', async () => {
  await logIn(home, 'hosted')
  await hosted.revokeAccessTokens()
  const asked = new Promise((resolve) => {
    hosted.beforeToken = () => new Promise(() => resolve(undefined))
  })
  const dying = home.start(['servers', 'test', 'hosted'])
  await asked
  await dying.stop('SIGKILL')
  hosted.beforeToken = async () => {}
  expect((await home.json(['servers', 'test', 'hosted'])).tools).toEqual(['whoami', 'other'])
})

test('a token is renewed by its lifetime, without a 401', async () => {
  hosted.tokenSeconds = 4
  await logIn(home, 'hosted')
  hosted.tokenSeconds = 3600
  hosted.mcp.on['tools/call'] = (seen) => seen.reply({ content: [] })
  const [agent] = await serve()
  const tokenSent = async () => (await agent.call('whoami')) && hosted.mcp.calls().at(-1).headers.authorization
  await expect.poll(tokenSent, { interval: 100 }).not.toBe(`Bearer ${hosted.secrets[0]}`)
  expect([await tokenSent(), hosted.refreshes]).toEqual([`Bearer ${hosted.secrets[2]}`, 1])
})

test('an outage of the authorization server does not end the login, and a revocation says what to run', async () => {
  await logIn(home, 'hosted')
  const [agent] = await serve()
  await hosted.revokeAccessTokens()
  hosted.isDown = true
  expect((await agent.call('whoami')).code).toBe('upstream_unreachable')
  hosted.isDown = false
  await home.ok(['servers', 'test', 'hosted'])
  expect((await agent.call('whoami')).receipt.status).toBe('ok')

  await hosted.revokeGrants()
  const { code, json, receipt, headers } = await agent.call('whoami')
  expect([code, receipt.cost_micro_usd, headers.get('www-authenticate')]).toEqual(['upstream_auth', 0, null])
  expect(json.error.message).toContain('sablegw servers login hosted')
  await expect.poll(health).toContain('sablegw servers login hosted')
  expect((await home.ok(['servers', 'list'])).stdout).toContain('sablegw servers login hosted')
})

test('a scope that the server misses is asked for at the next login', async () => {
  await logIn(home, 'hosted')
  const [agent] = await serve()
  expect((await agent.call('other')).json.error.message).toMatch(/more permission.*servers login hosted/)
  expect((await logIn(home, 'hosted')).address.searchParams.get('scope')).toBe('mcp offline_access more')
  expect((await agent.call('other')).receipt.status).toBe('ok')
})

test('the tokens do not follow the server to another origin', async () => {
  await logIn(home, 'hosted')
  const elsewhere = await startUpstream()
  await home.ok(['servers', 'edit', 'hosted', '--url', elsewhere.url]).finally(elsewhere.stop)
  expect(new Set(elsewhere.seen.map(({ headers }) => headers.authorization))).toEqual(new Set([undefined]))
})
