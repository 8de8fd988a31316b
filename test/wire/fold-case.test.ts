import { expect, test } from 'vitest'
import { foldCase } from '../../src/wire/fold-case.ts'

test.each([
  ['METHOD', 'method'],
  ['paramſ', 'params'],
  ['\u212Aey', 'key'],
  ['ıd', 'id'],
  ['İd', 'id'],
  ['i\u0307d', 'İD'],
  ['ΟΔΟΣ', 'οδοσ'],
  ['STRA\u1E9EE', 'straße'],
])('%s folds like %s', (one, other) => {
  expect(foldCase(one)).toBe(foldCase(other))
})

test.each([
  ['name', 'náme'],
  ['name', 'n\u0430me'],
  ['tool_name', 'toolname'],
])('%s stays apart from %s', (one, other) => {
  expect(foldCase(one)).not.toBe(foldCase(other))
})

test('a lowercase ASCII name is its own key, whichever way it was spelt', () => {
  expect(['_meta', '_META', 'argumentſ'].map(foldCase)).toEqual(['_meta', '_meta', 'arguments'])
})

test("letters that are equal under Unicode's simple case folding, as in Go, share a key", () => {
  const cased = Array.from({ length: 0x20000 }, (_, code) => String.fromCodePoint(code)).filter((letter) =>
    /[\p{Changes_When_Casemapped}\p{Changes_When_Casefolded}]/u.test(letter),
  )
  const all = cased.join('')
  const apart = cased.filter((letter) =>
    all.match(new RegExp(letter, 'giu'))?.some((twin) => foldCase(`a${twin}`) !== foldCase(`A${letter}`)),
  )
  expect(cased.length).toBeGreaterThan(2500)
  expect(apart).toEqual([])
})
