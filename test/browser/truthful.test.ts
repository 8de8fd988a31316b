// The pages of servers, keys and approvals say how things are, and do the whole job.
import { afterAll, afterEach, expect, onTestFinished, test, vi } from 'vitest'
import { serveOnLoopback } from '../support/loopback.ts'
import { startUpstream, tool } from '../support/upstream.ts'
import { startPortal } from './portal.ts'

vi.setConfig({ testTimeout: 90_000 })

const [portal, upstream] = await Promise.all([startPortal(), startUpstream(['wipe'])])
const { page, home, open, button, field, sees, submit, audit, api, callerFor } = portal
upstream.tools.push(...['get_a', 'get_b'].map((name) => ({ ...tool(name), annotations: { readOnlyHint: true } })))
await api('POST', 'mcp-servers', { name: 'mock', url: upstream.url, allow_private: true, allowed_tools: [] })
await page.goto(await portal.link())
await sees('Three steps')

afterEach(portal.leave)
afterAll(async () => {
  await portal.stop()
  upstream.stop()
})

test('the picker takes classes and patterns, and shows what they take in', async () => {
  await open('#/servers?id=mock')
  await page.getByText('Classes and patterns').click()
  await field('Permit every read-only tool').check()
  await sees('permitted by @read-only')
  await sees('2 tools permitted')
  await field('Permitted patterns').fill('wi*')
  await page.keyboard.press('Enter')
  await field('Ask before anything destructive').check()
  await sees('held by @destructive')
  await audit()
  await button('Save tools').click()
  await sees('Saved.')
  await button('Edit').click()
  await page.getByText('Other prices').click()
  await field('Prices of tools').fill('wipe = 1.000001')
  await submit('Save')
  expect(await api('GET', 'mcp-servers/mock')).toMatchObject({
    allowed_tools: ['@read-only', 'wi*'],
    require_approval_for: ['@destructive'],
    tool_prices: { wipe: 1_000_001 },
  })
})

test('Tick all takes more than 256 tools, and a name with a star as a name', async () => {
  const many = await startUpstream(['*', ...Array.from({ length: 300 }, (_, n) => `tool_${n}`)])
  onTestFinished(many.stop)
  await api('POST', 'mcp-servers', { name: 'many', url: many.url, allow_private: true, allowed_tools: [] })
  await open('#/servers?id=many')
  await button('Tick all').click()
  await button('Save tools').click()
  await sees('Saved.')
  const { allowed_tools } = await api('GET', 'mcp-servers/many')
  expect([allowed_tools.length, allowed_tools.includes('*')]).toEqual([301, false])
  await api('DELETE', 'mcp-servers/many')
})

test("a failing server's page says why, and opening it changes nothing", async () => {
  void upstream.next().then((seen) => seen.send(401))
  await callerFor((await api('POST', 'keys', { name: 'first' })).key).call('get_a')
  await expect.poll(async () => (await api('GET', 'mcp-servers/mock')).health.problem).toBeTruthy()
  await open('#/servers?id=mock')
  await sees(/Failing since .*refused the gateway's credential.* Log in, or give a new token under Edit\.$/)
  await audit()
  expect((await api('GET', 'mcp-servers/mock')).health.problem).toBeTruthy()
  await button('Test').click()
  await sees('offers 3 tools')
  expect(await page.getByRole('alert').count()).toBe(0)
})

test('Cancel while a server is being tried adds no server, and a message names no flag', async () => {
  await open('#/servers')
  await button('Add server').click()
  await field('Name').fill('slow')
  await field('URL').fill(upstream.url)
  await button('Connect').click()
  await sees('tick “Allow private addresses”')
  await page.getByLabel('Allow private addresses').check()
  const listing = upstream.next('tools/list')
  await button('Connect').click()
  const held = await listing
  await Promise.all([page.waitForEvent('requestfailed'), submit('Cancel')])
  await page.waitForTimeout(300)
  held.reply({ tools: [] })
  await page.waitForTimeout(1000)
  expect((await api('GET', 'mcp-servers')).data.map(({ name }) => name)).toEqual(['mock'])
  expect(page.url()).toMatch(/#\/servers$/)
})

test("a local command's log is shown when asked for", async () => {
  const command = [process.execPath, '-e', 'console.error("no such " + "database"); process.exit(1)']
  await home.run(['servers', 'add', 'local', '--all-tools', '--unconfined', '--', ...command])
  await callerFor((await api('POST', 'keys', { name: 'second' })).key, 'local').call('any')
  await open('#/servers?id=local')
  await button('Show the log').click()
  await sees(/\[\d+\] no such database/)
  await audit()
  await api('DELETE', 'mcp-servers/local')
})

test('a key says what blocks it, what it can really call, and what became of its children', async () => {
  await api('POST', 'mandates', { name: 'tight', budget_micro_usd: 100 })
  const parent = await api('POST', 'keys', {
    name: 'parent',
    mandate_id: 'tight',
    allowed_tools: ['get_*'],
    flow: 'deny',
  })
  const [child, gone] = [
    await api('POST', 'keys/delegate', { name: 'child' }, parent.key),
    await api('POST', 'keys/delegate', { name: 'gone' }, parent.key),
  ]
  await api('DELETE', `keys/${gone.id}`)
  await callerFor(child.key).call('get_a')
  await open(`#/keys?id=${child.id}`)
  await sees('The mandate "tight" has no budget left.')
  await sees('Only what the keys above it and its mandate allow')
  await sees('· 2 tools')
  await sees('mock/get_a')
  expect(await page.getByRole('row', { name: /gone/ }).textContent()).toContain('Revoked')
  await audit()

  await page.getByRole('link', { name: 'parent' }).first().click()
  await button('Suggest a policy').click()
  await sees('mock/get_b')
  await audit()
  await submit('Create')
  expect(await api('GET', 'policies/parent')).toMatchObject({ allowed_tools: ['mock/get_a'], flow: 'deny' })
})

test("an invalid field in a closed section shows itself, and an expiry goes by the gateway's clock", async () => {
  const context = await page
    .context()
    .browser()
    .newContext({ storageState: await page.context().storageState() })
  onTestFinished(() => context.close())
  const late = await context.newPage()
  await late.clock.setSystemTime(Date.now() - 400 * 86_400_000)
  await open('#/keys')
  await late.goto(page.url())
  await late.getByRole('button', { name: 'Create key' }).click()
  const section = late.getByText('Rate limit, circuit breaker and expiry')
  await late.getByLabel('Name').fill('brief')
  await section.click()
  await late.getByLabel('Calls a minute').fill('0')
  await late.getByLabel('Expires').selectOption('In 1 day')
  await section.click()
  await late.getByRole('button', { name: 'Create', exact: true }).click()
  await late.getByLabel('Calls a minute').fill('5')
  await late.keyboard.press('Enter')
  await late.getByText('Copy it now').waitFor()
  expect((Date.parse((await api('GET', 'keys/brief')).expires_at) - Date.now()) / 86_400_000).toBeCloseTo(1, 2)
})

test('the settings send notices, every waiting call can be reached, and an approval says whether the call ran', async () => {
  const notices = []
  const receiver = await serveOnLoopback((request, response) => response.end(void notices.push(request.headers)))
  onTestFinished(receiver.stop)
  await open('#/approvals')
  await button('Settings').click()
  await field('Seconds that a call is held open').fill('0')
  await field('Webhook URL').fill(receiver.url)
  await field('Allow private addresses').check()
  await audit()
  await submit('Save')
  const callers = []
  for (let n = 1; n <= 11; n++) {
    callers.push(callerFor((await api('POST', 'keys', { name: `asker-${n}` })).key))
    await callers.at(-1).call('wipe', { n })
  }
  await expect.poll(() => notices[0]?.click).toContain('#/approvals?id=apr_')
  await sees('1–10 of 11')
  await button('Next').click()
  await page.reload()
  await sees('"n": 11')
  await button('Approve').click()
  await sees('It has not run')
  await callers[10].call('wipe', { n: 11 })
  await sees('It ran.')

  await sees('"n": 1\n')
  await page.getByText('deny with a reason').first().click()
  await field('Reason for a denial').first().fill('Not on a Friday')
  await button('Deny').first().click()
  await sees('It will not run')
  expect((await callers[0].call('wipe', { n: 1 })).message).toContain('Not on a Friday')
  await open('#/keys?id=asker-11')
  await sees('$1.000001')
})
