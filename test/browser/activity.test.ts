import { readFileSync } from 'node:fs'
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest'
import { ON_EVERY_PAGE, PAGES } from '../../bench/scenarios/large-ledger.js'
import { change } from '../../src/admin/change.ts'
import { createKey } from '../../src/admin/keys/operations.ts'
import { openHome } from '../support/home.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startUpstream } from '../support/upstream.ts'
import { startPortal } from './portal.ts'

let portal: Awaited<ReturnType<typeof startPortal>>
let upstream: Awaited<ReturnType<typeof startUpstream>>
let agent: { id: string; key: string }

const call = (key: string, name: string, server = 'mock', sable_run_id?: string) =>
  new RpcCaller(`${portal.gateway.url}/v1/mcp/servers/${server}`, key).request('tools/call', {
    name,
    _meta: { sable_run_id },
  })
const rows = () => expect.poll(() => portal.page.locator('tbody tr').count())
const addServer = (name: string, more = {}) =>
  portal.api('POST', 'mcp-servers', {
    name,
    url: upstream.url,
    allow_private: true,
    allowed_tools: ['echo', 'add'],
    ...more,
  })

async function withStore(work) {
  const store = await openHome(portal.home.path)
  await work(store).finally(() => store.close())
}

beforeAll(async () => {
  ;[portal, upstream] = await Promise.all([startPortal(), startUpstream()])
  await addServer('mock', { tool_prices: { add: 2500 } })
  await addServer('other')
  agent = await portal.api('POST', 'keys', { name: 'agent', budget_micro_usd: 10_000 })
  await portal.page.goto(await portal.link())
  await portal.sees('Three steps')
})
afterEach(() => expect(portal.complaints().filter((complaint) => !complaint.includes('404'))).toEqual([]))
afterAll(async () => {
  upstream.stop()
  await portal.stop()
})

test('the overview shows a refusal before any call, equal tools apart, and every failing server', async () => {
  const { page, sees, audit } = portal
  await call(agent.key, 'secret')
  await page.reload()
  await sees('100% of requests')

  for (const server of ['mock', 'other']) await call(agent.key, 'echo', server)
  for (let down = 0; down < 6; down++) await addServer(`down${down}`, { url: 'http://127.0.0.1:1/mcp' })
  await page.reload()
  for (const text of ['mock/echo', 'other/echo', '$0.0098', '2 more servers']) await sees(text)
  expect(await page.getByText('Failing').count()).toBe(6)
  await audit()
})

test('a record shows the rules behind a refusal, a tool’s own price, and what a change changed', async () => {
  const { page, open, button, field, sees, api, audit } = portal
  const { receipt } = await call(agent.key, 'add')
  await api('POST', 'policies', { name: 'readers' })
  await api('PATCH', 'policies/readers', { allowed_tools: ['echo'] })
  await open('#/activity')
  await sees('readers · allowed tools · by api')
  await button('Policy changed').click()
  await page.getByRole('dialog').getByText('echo', { exact: true }).waitFor()
  await audit()
  await page.keyboard.press('Escape')

  await button('secret').click()
  await sees('The rules that it was refused under')
  await page.keyboard.press('Escape')

  for (const [id, outcome] of [
    ['99999', 'There is no record'],
    [`${receipt.seq}`, 'The rules that it was made under'],
  ]) {
    await page.keyboard.press('Escape')
    await button('Go to record').click()
    await field('Its number or request id').fill(id)
    await page.keyboard.press('Enter')
    await sees(outcome)
  }
  await page.getByText('The rules that it was made under').click()
  await sees('Price of this tool')
  await page.keyboard.press('Escape')
})

test('the key filter takes children in, tells equal names apart, and knows ended keys', async () => {
  const { page, open, field, api, sees, audit } = portal
  const children = [
    await api('POST', 'keys/delegate', { name: 'helper' }, agent.key),
    await api('POST', 'keys/delegate', { name: 'helper' }, agent.key),
  ]
  await call(children[0].key, 'echo')
  await api('DELETE', `keys/${children[0].id}`)
  await open('#/runs')
  await open('#/activity?kind=mcp_call')
  await field('Key').selectOption({ label: 'helper (from agent, ended)' })
  await rows().toBe(1)
  await field('Key').selectOption({ label: 'agent' })
  await rows().toBe(4)
  await field('Leave out the keys delegated from it').check()
  await rows().toBe(3)
  await audit()

  await call(children[0].key, 'echo')
  await open('#/activity?status=key_revoked')
  await rows().toBe(1)

  await withStore((store) =>
    change({ store, actor: 'test', isLocal: true }, async (admin) => {
      for (let n = 0; n < 210; n++) await createKey(admin, { name: `bulk-${n}` })
    }),
  )
  await page.reload()
  await field('Status').selectOption('')
  await field('Key').selectOption({ label: 'Find a key…' })
  await field('Part of its name, or its id').fill('bulk-99')
  await page.getByRole('link', { name: 'bulk-99' }).click()
  await rows().toBe(1)
  await sees('Key created')
  await expect.poll(() => field('Key').evaluate((select) => select.selectedOptions[0].text)).toBe('bulk-99')
})

test('a range of dates filters the list and the export alike, and unticking Live moves no row', async () => {
  const { page, open, field, button, sees, audit } = portal
  await open('#/activity')
  await field('Range').selectOption('dates')
  await field('Before').fill('2020-01-01T00:00')
  await sees('No record matches')
  await field('Before').fill('2999-01-01T00:00')
  await field('From').fill('2020-01-01T00:00')
  await rows().toBe(50)
  await audit()
  const [download] = await Promise.all([page.waitForEvent('download'), button('Export').click()])
  const { stdout } = await portal.home.ok(['receipts', 'verify', '-'], { input: readFileSync(await download.path()) })
  expect(stdout).toMatch(/no record is missing from 20(19|20)-.* until 20/)

  await open('#/activity?kind=mcp_call')
  await rows().toBe(4)
  await field('Live').uncheck()
  await call(agent.key, 'echo')
  await page.waitForTimeout(2500)
  await rows().toBe(4)
  await field('Live').check()
  await rows().toBe(5)
})

test.each(Object.entries(PAGES))('the benchmark asks what the page does: %s', async (_, [fragment, ...paths]) => {
  const { page, open } = portal
  // The hour may turn between the two.
  const undated = (path) => decodeURIComponent(path).replace(/since=\d{4}-[^&]+/, 'since')
  const asked = new Set()
  const note = (request) => asked.add(undated(request.url().replace(/^.*?(?=\/v1\/)|.*/, '')))
  await page.goto('about:blank')
  page.on('request', note)
  await open(fragment)
  await page.waitForLoadState('networkidle')
  page.off('request', note)
  expect([...asked].filter(Boolean).sort()).toEqual([...paths, ...ON_EVERY_PAGE].map(undated).sort())
})

test('runs show their agent and exit code, keep their page, and explain a prune', async () => {
  const { page, open, field, sees, audit } = portal
  await withStore(async ({ ledger }) => {
    for (let n = 0; n < 55; n++) {
      const run = { kind: 'run', agent: 'agent', key_id: agent.id, run_id: `run-${n}` }
      await ledger.record({ ...run, event: 'run_started' })
      await ledger.record({ ...run, event: 'run_finished', details: { exit_code: n } })
    }
  })
  await open('#/runs')
  await rows().toBe(50)
  await sees('Exit code 54')
  await audit()
  await page.getByRole('link', { name: 'Older' }).click()
  await rows().toBe(5)
  await page.getByRole('link', { name: 'run-0' }).click()
  await sees('Run finished')
  await page.locator('.back').click()
  await rows().toBe(5)
  await field('Search by run or agent').fill('run-17')
  await rows().toBe(1)

  await portal.home.ok(['prune', '--before', '2999-01-01'])
  await page.getByRole('link', { name: 'run-17' }).click()
  await sees('Its records were pruned')
  await audit()
})
