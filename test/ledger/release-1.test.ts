import { readFileSync, writeFileSync } from 'node:fs'
import { gunzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { verify } from '../receipts/signed-records.ts'
import { serveInProcess } from '../support/in-process.ts'
import { creditOf, jsonLines, siteForEachTest, TOKEN } from './site.ts'

const site = siteForEachTest()
const read = (name: string) => readFileSync(new URL(`release-1/${name}`, import.meta.url))
const facts = JSON.parse(read('facts.json').toString())

test.each(['whole', 'filtered'])('a %s export of the first release gets the verdict that it got then', async (name) => {
  const then = facts.verdicts[name]
  expect(await verify(read(`${name}.jsonl`), { trusted: then.signers, complete: name === 'whole' })).toMatchObject(then)
})

test('a backup of the first release restores whole, and permits nothing new', async () => {
  writeFileSync(site.inFolder('b'), gunzipSync(read('backup.gz')))
  writeFileSync(site.inHome('master.key'), facts.master_key)
  await site.do('restore ./b')

  await site.do('receipts export -o ./now.jsonl')
  const [[, ...then], [, ...now]] = [read('whole.jsonl'), readFileSync(site.inFolder('now.jsonl'))].map((file) =>
    jsonLines(`${file}`),
  )
  expect(now.slice(0, then.length)).toEqual(then)
  expect(await site.verified('restore')).toHaveLength(1)
  for (const by of ['key', 'run']) expect(await site.do(`usage --by ${by}`)).toMatchObject(facts.usage[by])
  expect((await site.do('runs')).data).toMatchObject([{ id: 'nightly', calls: 2, refusals: 1, pruned: 'some' }])

  // The mock has another port than it had then.
  await site.withStore(async ({ servers }) => {
    const { id } = await servers.resolve('demo')
    await servers.setTarget(id, { ...(await servers.target(id)), url: site.upstream.url })
  })
  const { origin: url, stop } = await serveInProcess(site.home.path)
  const code = async (key: string, tool: string) => (await site.caller({ url }, facts.keys[key]).call(tool)).code
  const codes = [
    await code('coder', 'add'),
    await code('coder', 'secret'),
    await code('reader', 'add'),
    await code('leaked', 'add'),
  ]
  const credit = await creditOf({ url }, facts.keys.coder).finally(stop)
  expect(codes).toEqual([undefined, 'policy_denied', 'policy_denied', 'key_revoked'])
  expect(credit).toBe(600)
  expect(site.upstream.calls()).toMatchObject([{ headers: { authorization: `Bearer ${TOKEN}` } }])
})
