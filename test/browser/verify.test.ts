import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { call, chain, exportOf, jsonLines, KEY, OTHER_KEY } from '../receipts/signed-records.ts'
import { startFirefox } from './firefox.ts'
import { startPortal } from './portal.ts'

let portal: Awaited<ReturnType<typeof startPortal>>

const calls = (count: number) => Array.from({ length: count }, (_, a) => call({ a }))
const rotated = exportOf(chain(calls(3), OTHER_KEY, chain(calls(2))), null, OTHER_KEY)
/** No record vouches for another, so every signature is checked. */
const sparse = exportOf(
  chain(calls(2400)).filter(({ seq }) => seq % 2 === 0),
  { tool: 'get-sum' },
)

function saved(name: string, values: object[]) {
  const file = join(portal.home.folder, name)
  writeFileSync(file, jsonLines(values))
  return file
}

beforeAll(async () => {
  portal = await startPortal()
  await portal.page.goto(await portal.link())
  await portal.section('Verify')
})
afterAll(() => portal.stop())

test("another gateway's rotated export needs both its signers, and a receipt may come under its name", async () => {
  const { page, field, sees } = portal
  await page.locator('[type=file]').setInputFiles(saved('rotated.jsonl', rotated))
  await page.getByText('Signer, arguments and completeness').click()
  await field('Trusted signers').fill(KEY.signer)
  await sees('Unknown signer.')
  await field('Trusted signers').fill(`${KEY.signer}\nnonsense`)
  await sees('Signer 2 is not a key')
  await field('Trusted signers').fill(`${KEY.signer}\n${OTHER_KEY.signer}\n`)
  await sees(/Verified.*5 records/)
  await field('Or paste it').fill(JSON.stringify({ sable_receipt: rotated[1] }))
  await sees(/Verified.*1 record/)
  await field('Or paste it').fill(jsonLines(rotated).slice(1))
  await sees(/Not verified.*Line 1 is damaged/)
})

test('without WebCrypto a long check says what it is doing, and can be cancelled', async () => {
  const { page, button, sees, audit } = portal
  await page.locator('[type=file]').setInputFiles(saved('sparse.jsonl', sparse))
  await sees('Checking signatures and links')
  await sees('far quicker in a current browser')
  await audit()
  await button('Cancel').click()
  await sees('Nothing was verified')
  await expect.poll(() => page.workers().length).toBe(0)
  await button('Start again').click()
  await sees('Checking signatures and links')
  await button('Cancel').click()
  expect(portal.complaints()).toEqual([])
})

test('Firefox verifies with its own Ed25519, and finds an altered record', async () => {
  const firefox = await startFirefox()
  onTestFinished(firefox.stop)
  await firefox.open((await portal.home.json(['portal'])).url)
  await firefox.press('Verify')
  await firefox.evaluate(`new MutationObserver(() => { window.wasSlow ||= document.body.innerText.includes('far quicker') })
    .observe(document.body, { subtree: true, childList: true })`)
  await firefox.chooseFile(saved('sparse.jsonl', sparse))
  await firefox.sees(/Unknown signer.*1200 records are intact/)
  await firefox.chooseFile(saved('altered.jsonl', sparse.with(700, { ...sparse[700], cost_micro_usd: 0 })))
  await firefox.sees(/Not verified.*Record 1400 on line 701 was altered/)
  expect(await firefox.evaluate('window.wasSlow')).toBe(false)
}, 90_000)
