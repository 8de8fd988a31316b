import { expect, test } from 'vitest'
import { serveInProcess } from '../support/in-process.ts'
import { siteForEachTest, TOKEN } from './site.ts'

const site = siteForEachTest()

/** What a key's call comes to, and whether the server saw it. */
async function outcome(key: string, tool = 'add', args = { n: 1 }) {
  const { origin, stop } = await serveInProcess(site.home.path)
  const before = site.upstream.calls().length
  const { code, receipt } = await site.caller({ url: origin }, key).call(tool, args).finally(stop)
  expect(site.upstream.calls().length - before).toBe(code ? 0 : 1)
  return code ?? receipt.status
}

async function backedUp() {
  await site.do('policies create shared --tools echo,add')
  await site.do('mandates create team')
  const key = await site.key('agent --policy shared --mandate team')
  await site.do('backup ./b')
  return key
}

test.each([
  ['servers disable demo', 'server_disabled'],
  ['servers remove demo', 'server_disabled'],
  ['servers edit demo --tools echo', 'policy_denied'],
  ['servers edit demo --deny a*', 'policy_denied'],
  ['servers edit demo --arg-max add.n=0', 'policy_denied'],
  ['policies edit shared --tools echo', 'policy_denied'],
  ['policies create later --tools echo; keys edit agent --policy later', 'policy_denied'],
  ['mandates edit team --budget 0', 'budget_exceeded'],
  ['mandates revoke team', 'key_revoked'],
  ['keys edit agent --budget 0/day', 'budget_exceeded'],
  ['keys edit agent --budget 0.5; servers edit demo --price 1', 'budget_exceeded'],
  ['keys rotate agent', 'invalid_key'],
  ['pause', 'paused'],
])('after a backup, "%s" outlasts its restore', async (lines, code) => {
  const key = await backedUp()
  for (const line of lines.split('; ')) await site.do(line)
  await site.do('restore ./b')
  expect(await outcome(key)).toBe(code)
})

test('a restore undoes what was loosened, says what it kept, and loosens only when asked', async () => {
  const key = await backedUp()
  const leaked = await site.key('leaked')
  await site.do('backup ./b --force')
  await site.do('servers edit demo --tools add,secret --approve add')
  await site.do('servers disable demo')
  await site.do('keys revoke leaked')

  const kept = { still_disabled: ['demo'], still_revoked: ['leaked'], still_tighter: ['server "demo" (rules)'] }
  expect(await site.do('restore ./b')).toMatchObject({ ...kept, compared: true })
  const rules = { enabled: false, allowed_tools: ['add'], require_approval_for: ['add'] }
  expect(await site.do('servers show demo')).toMatchObject(rules)

  expect(await site.do('restore ./b --loosen')).toMatchObject({ still_disabled: [], still_tighter: [] })
  expect([await outcome(key), await outcome(leaked)]).toEqual(['ok', 'key_revoked'])
})

test('a removed server comes back disabled with its credential, and a replaced credential stays replaced', async () => {
  const key = await backedUp()
  await site.do('servers remove demo')
  await site.do('restore ./b')
  await site.do('servers enable demo')
  expect(await outcome(key)).toBe('ok')
  expect(site.upstream.calls().at(-1).headers.authorization).toBe(`Bearer ${TOKEN}`)

  await site.ok('servers edit demo --auth-header-env NARROW', { env: { NARROW: 'a-read-only-credential' } })
  await site.do('restore ./b')
  expect(await outcome(key)).toBe('ok')
  expect(site.upstream.calls().at(-1).headers.authorization).toBe('Bearer a-read-only-credential')
})

test('prompts that were closed stay closed', async () => {
  await site.do('servers edit demo --prompts *')
  await site.do('backup ./b')
  await site.do('servers edit demo --unset prompts')
  await site.do('restore ./b')
  expect((await site.do('servers show demo')).allowed_prompts).toEqual([])
})

test('a guard that goes by the new name of a server still holds, even if that name was once taken', async () => {
  await site.do(`servers add files ${site.upstream.url} --allow-private --tools add`)
  const key = await backedUp()
  await site.do('servers remove demo')
  await site.do('servers edit files --rename demo')
  await site.do('policies edit shared --deny demo/add')
  expect((await site.do('restore ./b')).still_disabled).toEqual([expect.stringMatching(/^demo-/)])
  expect(await outcome(key)).toBe('policy_denied')
})

test('a token or standing approval that was withdrawn stays withdrawn', async () => {
  const GRANTS = { name: 'grants', sealed: true }
  await site.withStore(async (store) => {
    for (const key of ['withdrawn', 'kept']) await store.documents(GRANTS).put(key, { key })
  })
  await site.do('backup ./b')
  await site.withStore((store) => store.documents(GRANTS).delete('withdrawn'))
  await site.do('rotate master-key')
  await site.do('restore ./b')
  expect(await site.withStore((store) => store.documents(GRANTS).list())).toMatchObject([{ value: { key: 'kept' } }])
})
