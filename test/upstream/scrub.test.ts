import fc from 'fast-check'
import { expect, test } from 'vitest'
import { scrubber } from '../../src/upstream/credentials/scrub.ts'

const CREDENTIAL = 'sk-live/a+b="c\\d<9'
const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
const inJson = (text: string) => JSON.stringify(text).slice(1, -1)
const scrub = (text: string, credential = CREDENTIAL) => scrubber([credential], 'json')(Buffer.from(text)).toString()

test.each([
  ['as JSON', inJson(CREDENTIAL)],
  ['with escaped slashes', inJson(CREDENTIAL).replaceAll('/', '\\/')],
  ['safe for HTML', inJson(CREDENTIAL).replace(/[+<=]/g, escaped)],
  ['wholly escaped', CREDENTIAL.replace(/./g, escaped)],
  [
    'wholly escaped, in upper-case hex',
    CREDENTIAL.replace(/./g, (c) => escaped(c).replace(/[a-f]/g, (d) => d.toUpperCase())),
  ],
  ['in JSON within JSON', inJson(inJson(CREDENTIAL).replaceAll('/', '\\/'))],
  ['in a URL', encodeURIComponent(CREDENTIAL)],
])('a credential is sealed %s', (_name, spelling) => {
  expect(scrub(`{"a":"é ${spelling} \\\\u0041 ${spelling}"}`)).toBe('{"a":"é [sealed] \\\\u0041 [sealed]"}')
})

test('any credential is sealed, whichever of its characters are escaped', () => {
  const characters = fc.array(fc.tuple(fc.string({ minLength: 1, maxLength: 1 }), fc.boolean()), { minLength: 12 })
  fc.assert(
    fc.property(characters, (choices) => {
      const spelling = choices.map(([character, isEscaped]) => (isEscaped ? escaped : inJson)(character)).join('')
      const credential = choices.map(([character]) => character).join('')
      expect(JSON.parse(scrub(`"é${spelling}é"`, credential))).toBe('é[sealed]é')
    }),
    { seed: 20_270_103, numRuns: 300 },
  )
})

test('a credential as long as a header may be is sealed', () => {
  const credential = 'abc-DEF_0123456.'.repeat(1024)
  const start = credential.slice(0, 320)
  expect(scrub(`["${start}","${start}${credential}x"]`, credential)).toBe(`["${start}","[sealed]${start}x"]`)
})

test.each([
  ['escapes of its own', '"\\u0041\\u003c\\u00e9"', CREDENTIAL],
  ['part of the credential', '"\\u0041 sk-live/a+b"', CREDENTIAL],
  ['a value under 12 characters', '"short-value"', 'short-value'],
])('an answer with %s keeps its bytes', (_name, text, credential) => {
  expect(scrub(text, credential)).toBe(text)
})

test.each([
  ['a number', '{"n":210987654321,"m":[-2109876543219.5e1]}', '210987654321', { n: '[sealed]', m: ['[sealed]'] }],
  ['the letter of an escape', '"\\northwind-traders"', 'northwind-traders', '\n[sealed]'],
  ['half of an escape', '"ends-in-a-slash\\"x"', 'ends-in-a-slash\\', '[sealed]x'],
  ['several values', '["first-half","second-half"]', 'half","second', ['first-[sealed]', '[sealed]-half']],
  ['a number in JSON within JSON', JSON.stringify('{"n": 210987654321}'), '210987654321', '{"n": "[sealed]"}'],
])('a credential that is %s leaves valid JSON', (_name, text, credential, sealed) => {
  expect(JSON.parse(scrub(text, credential))).toEqual(sealed)
})

test('whichever stretch of a document is taken for a credential, the rest is still JSON', () => {
  fc.assert(
    fc.property(fc.json(), fc.nat(), fc.integer({ min: 12, max: 40 }), (json, start, length) => {
      const credential = [...json].slice(start % json.length).slice(0, length)
      expect(() => JSON.parse(scrub(json, credential.join('')))).not.toThrow()
    }),
    { seed: 20_270_104, numRuns: 500 },
  )
})
