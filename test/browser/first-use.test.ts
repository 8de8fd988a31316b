import { readFileSync } from 'node:fs'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { afterAll, afterEach, expect, test, vi } from 'vitest'
import { startEverything } from '../support/cli.ts'
import { startPortal } from './portal.ts'

vi.setConfig({ testTimeout: 90_000 })

// One story, in order: a new user, with a real server and a real client.
const client = new Client({ name: 'first-use', version: '1.0.0' })
let link: string
let answer: object
const [portal, everything] = await Promise.all([startPortal(), startEverything()])

afterEach(() => expect(portal.complaints()).toEqual([]))
afterAll(async () => {
  await client.close()
  await Promise.all([portal.stop(), everything.stop()])
})

test('a stranger is told how to sign in, and the link does it', async () => {
  const { page, open, sees, audit } = portal
  await open('')
  await sees('sablegw portal')
  await audit()
  link = await portal.link()
  await page.goto(link)
  await sees('Three steps to a signed call')
  expect(page.url()).not.toContain('sign-in')
  expect(await page.evaluate('[document.cookie, isSecureContext]')).toEqual(['', false])
  await audit()
})

test('a server is added, and its tools are ticked from the live list', async () => {
  const { page, button, field, sees, audit, api } = portal
  await page.getByRole('link', { name: 'Go to servers' }).click()
  await sees('Add your first server')
  await audit()
  await button('Add server').click()
  await field('Name').fill('everything')
  await field('URL').fill(everything.url)
  await page.getByLabel('Allow private addresses').check()
  await audit()
  await page.keyboard.press('Enter')
  await field('echo').waitFor()
  expect((await api('GET', 'mcp-servers/everything')).allowed_tools).toEqual([])

  await field('echo').check()
  await field('get-sum').check()
  await field('Needs approval: get-sum').check()
  await button('Save tools').click()
  await sees('Saved.')
  await audit()
  const saved = await api('GET', 'mcp-servers/everything')
  expect(saved).toMatchObject({ allowed_tools: ['echo', 'get-sum'], require_approval_for: ['get-sum'] })
})

test('a key is shown once, and its copied snippet connects a client', async () => {
  const { page, section, button, field, sees, audit, submit } = portal
  await section('Keys')
  await button('Create key').click()
  await field('Name').fill('coder')
  await field('Budget').fill('5')
  await audit()
  await button('Create').click()
  await field('Client').selectOption('Cursor')
  await audit()
  await button('Copy the snippet').click()
  await submit('Done')
  await sees('$0.00 of $5.00 a day')
  expect(await page.content()).not.toContain('sk-sable_')
  await audit()

  await section('Verify')
  await field('Or paste it').press('ControlOrMeta+V')
  const { url, headers } = JSON.parse(await field('Or paste it').inputValue()).mcpServers.sablegw
  const address = new URL(new URL(url).pathname, portal.gateway.url)
  await client.connect(new StreamableHTTPClientTransport(address, { requestInit: { headers } }))
  const names = (await client.listTools()).tools.map(({ name }) => name)
  expect(names.filter((name) => name.startsWith('everything'))).toEqual(['everything__echo', 'everything__get-sum'])
})

test('a call appears live, with a receipt that verifies and the rules it was made under', async () => {
  const { page, section, button, sees, audit } = portal
  await section('Activity')
  await sees('Key created')
  await client.callTool({ name: 'everything__echo', arguments: { message: 'hello' } })
  await button('echo').waitFor()
  await audit()
  await button('echo').click()
  await page.getByText('The rules that it was made under').click()
  await sees('$5.00 a day')
  await button('Verify').click()
  await sees('1 record is intact and signed by a trusted key')
  await audit()
  await page.keyboard.press('Escape')
  await expect.poll(() => page.evaluate('document.activeElement.textContent')).toBe('echo')
})

test('a gated call waits in the inbox until it is approved', async () => {
  const { section, button, sees, audit } = portal
  await section('Approvals')
  await sees('Nothing is waiting')
  const calling = client.callTool({ name: 'everything__get-sum', arguments: { a: 40, b: 2 } })
  await sees('"a": 40')
  await audit()
  await button('Approve').click()
  answer = await calling
  expect(answer.content[0].text).toContain('42')
  expect(answer._meta.sable_receipt.approval.approved_by).toBe('portal')
  await sees('It ran.')
  await sees('Recently decided')
})

test('the overview adds the calls up', async () => {
  const { page, section, sees, audit } = portal
  await section('Overview')
  await sees('$0.0002')
  expect(await page.locator('.figure').first().textContent()).toBe('2')
  await audit()
})

test('an answer and an export verify in the browser, and altered ones do not', async () => {
  const { page, section, button, field, sees, audit } = portal
  await section('Activity')
  const [download] = await Promise.all([page.waitForEvent('download'), button('Export').click()])
  const lines = readFileSync(await download.path(), 'utf8').split('\n')
  const drop = (text) =>
    page
      .locator('[type=file]')
      .setInputFiles({ name: 'receipts.jsonl', mimeType: 'text/plain', buffer: Buffer.from(text) })

  await section('Verify')
  await drop(`\ufeff${lines.join('\r\n')}`)
  await sees(/Verified.*the export is complete/)
  await audit()
  await drop(lines.toSpliced(2, 1).join('\n'))
  await sees(/Not verified.*missing/)
  await field('Or paste it').fill(JSON.stringify(answer))
  await sees(/Verified.*the answer matches its receipt/)
  await field('Or paste it').fill(JSON.stringify(answer).replace('is 42', 'is 43'))
  await sees('Not verified')
  await field('Or paste it').fill(JSON.stringify(answer))
  await page.getByText('Signer, arguments and completeness').click()
  await field('Trusted signers').fill('A'.repeat(43))
  await sees('Unknown signer.')
})

test('after signing out, the used link does not let anyone back in', async () => {
  const { page, section, button, sees } = portal
  await section('Overview')
  await button('Sign out').click()
  await sees('There is no password')
  expect(await page.context().cookies()).toEqual([])
  await page.goto(link)
  await sees('This sign-in link has been used or has expired.')
  for (const complaint of portal.complaints()) expect(complaint).toContain('401')
})
