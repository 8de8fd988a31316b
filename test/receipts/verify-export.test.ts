import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { call, chain, exportOf, FILE_CRYPTOS, hashOf, jsonLines, KEY, OTHER_KEY, verify } from './signed-records.ts'

const calls = (count: number) => Array.from({ length: count }, (_, a) => call({ a }))
const records = chain(calls(5))
const whole = exportOf(records)
const filtered = exportOf([records[0], records[2], records[4]], { key: 'agent' })
const changed = (values, index, change) => values.with(index, { ...values[index], ...change })
const swapped = (values, a, b) => values.with(a, values[b]).with(b, values[a])

/** What someone without the signing key can do to a store: edit a row and mend every link after it. */
function relinked(rows) {
  const mended = [rows[0]]
  for (const row of rows.slice(1)) mended.push({ ...row, prev: hashOf(mended.at(-1)) })
  return mended
}

const free = { cost_micro_usd: 0 }
const fork = chain([call({ other: 1 })], KEY, records.slice(0, 2))[2]
const prune = { kind: 'prune', through_seq: 3, through_hash: hashOf(records[2]) }
const prunedWith = (record) => exportOf(chain([record], KEY, records).slice(3))

const TAMPERINGS = {
  'an altered record': [changed(whole, 3, free), 'Record 3 on line 4 was altered'],
  'an altered last record': [changed(whole, 5, free), 'Record 5 on line 6 was altered'],
  'two altered records': [changed(changed(whole, 4, free), 2, free), 'Record 2 on line 3 was altered'],
  'an added member': [changed(whole, 2, { note: 'x' }), 'Record 2 on line 3 was altered'],
  'an altered seq': [changed(whole, 3, { seq: 4 }), 'on line 4 was altered'],
  'an altered signature': [changed(whole, 3, { signature: whole[1].signature }), 'Record 3 on line 4 was altered'],
  'a removed signature': [changed(whole, 3, { signature: undefined }), 'line 4 is not a signed record'],
  'an altered header': [changed(whole, 0, { count: 4 }), 'header on line 1 was altered'],
  'a dropped record': [whole.toSpliced(3, 1), 'Record 3 is missing before line 4'],
  'dropped first records': [whole.toSpliced(1, 2), 'Records 1 to 2 are missing before line 2'],
  'a repeated record': [whole.toSpliced(4, 0, whole[2]), 'Record 2 on line 5 is repeated'],
  'swapped records': [swapped(whole, 2, 4), 'Record 2 on line 5 is out of order: it belongs before line 3'],
  'a moved header': [swapped(whole, 0, 1), 'header on line 2 is out of order'],
  'a cut-off tail': [whole.slice(0, 4), 'cut off: it ends after record 3, but should run to record 5'],
  'a header alone': [whole.slice(0, 1), 'cut off'],
  'an appended record': [[...whole, chain([call()], KEY, records)[5]], 'Record 6 on line 7 was added'],
  'a record of a fork': [whole.with(3, fork), 'Record 4 on line 5 does not follow'],
  'a row edited in the store': [exportOf(changed(records, 1, free)), 'Record 2 on line 3 was altered'],
  'a store edited and relinked': [exportOf(relinked(changed(records, 1, free))), 'Record 2 on line 3 was altered'],
  'a store relinked and ended by a stranger': [
    exportOf(chain([call()], OTHER_KEY, relinked(changed(records, 1, free)))),
    'Record 2 on line 3 was altered',
  ],
  'a row deleted from the store': [exportOf(records.toSpliced(2, 1)), 'Record 3 is missing'],
  'first rows deleted from the store': [exportOf(records.slice(2)), 'before record 3 are missing'],
  'a prune of other rows': [prunedWith({ ...prune, through_seq: 2 }), 'no prune record accounts'],
  'a prune of another chain': [prunedWith({ ...prune, through_hash: hashOf(fork) }), 'no prune record accounts'],
  'a filtered export of an edited row': [
    exportOf([{ ...records[0], ...free }, records[2]], { key: 'agent' }),
    'Record 1 on line 2 was altered',
  ],
  'a drop from a filtered export': [filtered.toSpliced(2, 1), 'holds 2, but its header counts 3'],
  'a replacement in a filtered export': [filtered.with(2, records[1]), 'do not match the digest'],
  'a swap in a filtered export': [swapped(filtered, 2, 3), 'Record 3 on line 4 is repeated or out of order'],
}

describe.each(FILE_CRYPTOS)('with %s crypto', (_, crypto) => {
  test.each(Object.entries(TAMPERINGS))('%s is named', async (_, [values, words]) => {
    const verdict = await verify(jsonLines(values), { crypto, checkAllUpTo: 0 })
    expect(verdict).toMatchObject({ outcome: 'broken', message: expect.stringContaining(words) })
  })

  test('a small export has every signature checked', async () => {
    expect(await verify(jsonLines(whole), { crypto, complete: true })).toMatchObject({
      outcome: 'intact',
      message: '5 records are intact and signed by a trusted key; the export is complete.',
      count: 5,
      signatures_checked: 5,
      signers: [KEY.signer],
      completeness: 'complete',
    })
  })
})

test.each(Object.entries(TAMPERINGS))('%s is seen in a pipe, short or long', async (_, [values, words]) => {
  expect((await verify(jsonLines(values), { canReopen: false })).message).toContain(words)
  expect((await verify(jsonLines(values), { canReopen: false, checkAllUpTo: 0 })).outcome).toBe('broken')
})

test('a long export needs one signature for each signer, and says so', async () => {
  const rotated = jsonLines(exportOf(chain(calls(3), OTHER_KEY, records), null, OTHER_KEY))
  const verdict = await verify(rotated, { checkAllUpTo: 0, trusted: [KEY.signer, OTHER_KEY.signer] })
  expect(verdict).toMatchObject({ outcome: 'intact', count: 8, signatures_checked: 2 })
  expect(verdict.message).toContain('6 were checked by the chain')
  for (const { signer } of [KEY, OTHER_KEY]) {
    expect((await verify(rotated, { checkAllUpTo: 0, trusted: [signer] })).outcome).toBe('unknown_signer')
  }
})

test('a signature replaced in the store is found when every signature is checked', async () => {
  const damaged = exportOf(changed(records, 1, { signature: records[0].signature }))
  expect((await verify(jsonLines(damaged))).message).toContain('Record 2 on line 3 was altered')
})

test("a stranger's header over true records is not trusted", async () => {
  const verdict = await verify(jsonLines(exportOf(records.slice(0, 3), null, OTHER_KEY)))
  expect(verdict).toMatchObject({ outcome: 'unknown_signer', message: expect.stringContaining(OTHER_KEY.signer) })
})

test.each([
  ['filtered', filtered],
  ['unproven', records.toReversed()],
])('%s records are intact, unless completeness is demanded', async (completeness, values) => {
  const message = expect.stringContaining(completeness)
  expect(await verify(jsonLines(values))).toMatchObject({ outcome: 'intact', completeness, message })
  expect(await verify(jsonLines(values), { complete: true })).toMatchObject({ outcome: 'broken', message })
})

test('a prune, a restore and an empty ledger are each told', async () => {
  const restored = exportOf(chain([{ kind: 'restore' }, call()], KEY, records))
  for (const [values, facts, words] of [
    [prunedWith(prune), { pruned_through: 3 }, 'prune through record 3'],
    [restored, { restored_at: [6] }, 'resumed from a backup at record 6'],
    [exportOf([]), { count: 0 }, 'no records'],
  ]) {
    const verdict = await verify(jsonLines(values), { complete: true })
    expect(verdict).toMatchObject({ outcome: 'intact', ...facts, message: expect.stringContaining(words) })
  }
})

test('no change to one byte of an export goes unseen', async () => {
  const bytes = Buffer.from(jsonLines(whole))
  await fc.assert(
    fc.asyncProperty(fc.nat(bytes.length - 1), fc.integer({ min: 0x21, max: 0x7e }), async (at, byte) => {
      fc.pre(bytes[at] !== byte)
      const verdict = await verify(bytes.with(at, byte), { checkAllUpTo: 0, canReopen: false })
      expect(verdict.outcome).toBe('broken')
    }),
    { seed: 6, numRuns: 1000 },
  )
})
