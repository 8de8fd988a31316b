import fc from 'fast-check'
import { expect, test } from 'vitest'
import { canonical, canonicalText } from '../../src/wire/canonical.ts'
import { readJson } from '../../src/wire/json.ts'
import { bytesOf, json, longStringText, SEEDED, textOf, wideKeys } from './json-arbitraries.ts'

const canonicalOf = (text: string) => textOf(canonical(readJson(bytesOf(text))))

test.each([
  ['1.10', '1.1'],
  ['100.00', '100'],
  ['-0', '0'],
  ['-0.0', '0'],
  ['0e999999999999999999999', '0'],
  ['1E3', '1000'],
  ['1e20', '100000000000000000000'],
  ['1e21', '1e+21'],
  ['1000000000000000000000', '1e+21'],
  ['0.000001', '0.000001'],
  ['0.00000010', '1e-7'],
  ['0.0000001', '1e-7'],
  ['5E-324', '5e-324'],
  ['0.300000000000000040', '0.30000000000000004'],
  ['9007199254740992.0', '9007199254740992'],
])('the number %s is written %s', (token, expected) => {
  expect(canonicalOf(token)).toBe(expected)
})

test.each(['9007199254740993', '9007199254740993.0', '1e999', '-1E-999', '4e-324', '0.10000000000000000010'])(
  'the number %s stays, since a double would change its value',
  (token) => expect(canonicalOf(token)).toBe(token),
)

test.each([
  [String.raw`"\u0041\/\u00E9\u000A\u001F\u007f\u0022\u005C"`, '"A/é\\n\\u001f\x7f\\"\\\\"'],
  [String.raw`"\uD83D\uDE00"`, '"😀"'],
  [String.raw`"\uDE00\uD83D\uD83D\uDE00\uD83D"`, '"\\ude00\\ud83d😀\\ud83d"'],
  [String.raw`"\\u0041\/"`, String.raw`"\\u0041/"`],
  ['{"\ufb33":1,"😀":2,"€":3,"a!":4,"a":5,"10":6,"9":7}', '{"10":6,"9":7,"a":5,"a!":4,"€":3,"😀":2,"\ufb33":1}'],
  [' [ { } , [ ] ] ', '[{},[]]'],
])('%s is written %s', (text, expected) => {
  expect(canonicalOf(text)).toBe(expected)
})

test('output may be several times longer than its source', () => {
  const list = (token: string) => `[${Array(20_000).fill(token)}]`
  expect(canonicalOf(list('1e20'))).toBe(list('100000000000000000000'))
})

test('huge numbers and deep nesting around a large value', () => {
  const zeros = '0'.repeat(3_000_000)
  expect(canonicalOf(`1${zeros}e-3000000`)).toBe('1')
  expect(canonicalOf(`1.${zeros}10`)).toBe(`1.${zeros}10`)
  expect(canonicalOf(`1e${zeros}2`)).toBe('100')
  const nested = `${'{"b":0,"a":'.repeat(256)}"${zeros}"${'}'.repeat(256)}`
  expect(canonicalOf(nested)).toBe(`${'{"a":'.repeat(256)}"${zeros}"${',"b":0}'.repeat(256)}`)
})

test('a result is not overwritten by the next', () => {
  const first = canonical(readJson(bytesOf('[1, 2]')))
  canonicalOf('[3, 4]')
  expect(textOf(first)).toBe('[1,2]')
})

test('plain values lose their undefined members', () => {
  expect(canonicalText({ b: [undefined, -0], c: undefined, a: '\ud800' })).toBe('{"a":"\\ud800","b":[null,0]}')
})

const wideObject = wideKeys.map(
  (keys) => `{${[...new Map(keys.map((key, at) => [JSON.parse(key), `${key}:${at}`])).values()]}}`,
)

test.each([
  ['any value', json.value],
  ['a long string', longStringText],
  ['a long list', json.value.map((text) => `[${Array(Math.ceil(600 / text.length)).fill(text)}]`)],
  ['a wide object', wideObject],
])('%s has the form of what JSON.parse reads', (_, texts) => {
  fc.assert(
    fc.property(texts, (text) => canonicalOf(text) === canonicalText(JSON.parse(text))),
    SEEDED,
  )
})

test('any number token follows the rule, by exact arithmetic', () => {
  const scaled = (text: string) => {
    const [, whole, fraction = '', exponent = '0'] = /^(-?\d+)(?:\.(\d+))?(?:e(.+))?$/i.exec(text)
    return BigInt(whole + fraction) * 10n ** BigInt(2000 + Number(exponent) - fraction.length)
  }
  const tokens = fc.stringMatching(/^-?(0|[1-9]\d{0,17}0{0,9})(\.0{0,8}\d{1,18}0{0,3})?([eE][+-]?[0-3]?\d{1,2})?$/)
  fc.assert(
    fc.property(tokens, (token) => {
      const value = Number(token)
      const exact = Number.isFinite(value) && scaled(String(value)) === scaled(token)
      expect(canonicalOf(token)).toBe(exact ? String(value) : token)
    }),
    { ...SEEDED, numRuns: 5000 },
  )
})
