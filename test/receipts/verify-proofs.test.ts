import { describe, expect, test } from 'vitest'
import { blockDigest } from '../../src/receipts/fingerprint.ts'
import { nodeCrypto } from '../../src/receipts/node-crypto.ts'
import { BLOCK_RECORDS } from '../../src/receipts/record.ts'
import { call, chain, exportOf, hashOf, jsonLines, KEY, verify } from './signed-records.ts'

const broken = (words: string) => ({ outcome: 'broken', message: expect.stringContaining(words) })

describe('a long export', () => {
  const records = chain(Array.from({ length: 4 * BLOCK_RECORDS + 9 }, (_, a) => call({ a })))
  const blocks = [0, 1, 2, 3, 4].map((block) =>
    blockDigest(
      nodeCrypto,
      records.slice(block * BLOCK_RECORDS, (block + 1) * BLOCK_RECORDS).map(({ signature }) => signature),
    ),
  )
  const whole = exportOf(records, null, KEY, { blocks })
  const changed = (index, change) => whole.with(index, { ...whole[index], ...change })
  const relinked = changed(700, { cost_micro_usd: 0 })
  for (let at = 701; at < relinked.length; at++) relinked[at] = { ...relinked[at], prev: hashOf(relinked[at - 1]) }

  test.each([
    ['a cut tail', whole.slice(0, 1000), 'ends after record 999', 10],
    ['an altered record', changed(700, { cost_micro_usd: 0 }), 'Record 700 on line 701 was altered', 20],
    ['an edit with its links mended', relinked, 'Record 700 on line 701 was altered', 20],
    ['a dropped record', whole.toSpliced(700, 1), 'Record 700 is missing', 10],
    [
      'a replaced signature',
      changed(700, { signature: whole[1].signature }),
      'Record 700 on line 701',
      BLOCK_RECORDS + 10,
    ],
    ['a replaced signature near the end', changed(1030, { signature: whole[1].signature }), 'Record 1030 on line', 20],
  ])('with %s is reported from one reading and few signatures', async (_, values, words, most) => {
    let checks = 0
    const crypto = { ...nodeCrypto, verify: (...args) => ++checks && nodeCrypto.verify(...args) }
    const options = { crypto, checkAllUpTo: 0, canReopen: false, chunkSize: 65_536 }
    expect(await verify(jsonLines(values), options)).toMatchObject(broken(words))
    expect(checks).toBeLessThan(most)
  })
})

describe('an export of several chains', () => {
  const chains = ['a', 'b', 'c']
  const part = (node_id, more = {}) =>
    exportOf(chain([1, 2].map((a) => ({ ...call({ a }), node_id }))), null, KEY, { node_id, chains, ...more })
  const [a, b, c] = chains.map((node) => part(node))

  test('is complete with all of them', async () => {
    const verdict = await verify(jsonLines([...a, ...b, ...c]), { complete: true })
    expect(verdict).toMatchObject({ outcome: 'intact', count: 6, message: expect.stringContaining('all 3 chains') })
  })

  test.each([
    ['a', [...b, ...c]],
    ['b', [...a, ...c]],
    ['c', [...a, ...b]],
  ])('says that %s was left out, and fails when completeness is demanded', async (node, values) => {
    const words = `node "${node}" was left out`
    expect(await verify(jsonLines(values))).toMatchObject({
      ...broken(words),
      outcome: 'intact',
      completeness: 'partial',
    })
    expect(await verify(jsonLines(values), { complete: true })).toMatchObject(broken(words))
  })

  test.each([
    [[...a, ...b.slice(0, 2), ...c], 'The chain from line 4 is cut off'],
    [[...a, ...b, ...b], 'line 7 is repeated'],
    [[...a, ...part('b', { created_at: '2026-01-01T00:00:00.000Z' }), ...c], 'from another export'],
    [[...a, ...b.with(1, a[1]), ...c], 'line 5 is not of this chain'],
  ])('is broken in form %#', async (values, words) => {
    expect(await verify(jsonLines(values))).toMatchObject(broken(words))
  })
})

describe('an export of a date range', () => {
  const day = (number: number) => `2027-01-${number + 10}T00:00:00.000Z`
  // Record 4 was made while the clock was ahead.
  const records = chain([1, 2, 3, 20, 4, 5, 6].map((number) => ({ ...call(), created_at: day(number) })))
  const pruneBefore = (number) =>
    chain([{ kind: 'prune', before: day(number), through_seq: 2, through_hash: hashOf(records[1]) }], KEY, records).at(
      -1,
    )
  const numbered = (seqs: number[]) => seqs.map((seq) => records[seq - 1])
  const range = (inside: number[], outside: number[], prune?) =>
    exportOf(numbered(inside), { since: day(2), until: day(5) }, KEY, { range: { outside: numbered(outside), prune } })

  test('says that nothing is missing, though it is not the whole chain', async () => {
    const text = jsonLines(range([2, 3, 5], [1, 4, 6]))
    const message = expect.stringContaining(`no record is missing from ${day(2)} until ${day(5)}`)
    expect(await verify(text)).toMatchObject({ outcome: 'intact', completeness: 'range', count: 3, message })
    expect(await verify(text, { complete: true })).toMatchObject(broken('filtered'))
  })

  test('names a prune only if that reached into the range', async () => {
    for (const [before, pruned_through] of [
      [2, null],
      [3, 2],
    ]) {
      const verdict = await verify(jsonLines(range([3, 5], [4, 6], pruneBefore(before))))
      expect(verdict).toMatchObject({ outcome: 'intact', pruned_through })
    }
  })

  test.each([
    ['its first record', range([3, 5], [1, 4, 6]), 'Record 2 is missing'],
    ['a middle record', range([2, 5], [1, 4, 6]), 'Record 3 is missing'],
    ['its last record', range([2, 3], [1, 4, 6]), 'Record 5 is missing'],
    ['every record', range([], [1, 6]), 'Records 2 to 5 are missing'],
    ['the start of the chain', range([3, 5], [4, 6]), 'before record 3 are missing'],
    ['a record that it passes off as outside', range([3, 5], [1, 2, 4, 6]), 'Record 2 is missing'],
  ])('is broken without %s, though its header is honest', async (_, values, words) => {
    expect(await verify(jsonLines(values))).toMatchObject(broken(words))
  })
})
