import fc from 'fast-check'

export const SEEDED = { seed: 8785, numRuns: 1500 }

export const bytesOf = (text: string) => Buffer.from(text)
export const textOf = (bytes: Uint8Array) => Buffer.from(bytes).toString()

const space = fc.constantFrom('', '', '', '', ' ', '\n\t', '\r\n  ')
const character = fc.oneof(
  fc.constantFrom(
    ...'aab "\\/\n\b\0\x1f\x7f!é\u07ff\u0800中\ud7ff\ue000\ufeff\uffff😀😁\u{10ffff}',
    '\ud83d',
    '\ude00',
  ),
  fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }),
)

function spell(char: string, style: number) {
  const escapes = char.split('').map((unit) => unit.charCodeAt(0).toString(16).padStart(4, '0'))
  if (style === 0) return escapes.map((hex) => `\\u${hex}`).join('')
  if (style === 1) return escapes.map((hex) => `\\u${hex.toUpperCase()}`).join('')
  return style === 2 && char === '/' ? '\\/' : JSON.stringify(char).slice(1, -1)
}

const spelled = fc.tuple(character, fc.nat(5)).map(([char, style]) => spell(char, style))
const quoted = (part, maxLength) => fc.array(part, { maxLength, size: 'max' }).map((parts) => `"${parts.join('')}"`)

const keyText = quoted(spelled, 3)
const stringText = fc.oneof(keyText, quoted(fc.oneof(spelled, fc.stringMatching(/^[a-z ]{0,12}$/)), 30))

/** Numbers that a double holds exactly enough for JSON.parse to be the reference. */
const numberText = fc.oneof(
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
  fc.stringMatching(/^-?(0|[1-9]\d{0,5})(\.0{0,7}\d{1,5})?([eE][+-]?\d{1,2})?$/).filter((text) => text.length < 17),
)

const padded = (text) => fc.tuple(space, text, space).map((parts) => parts.join(''))
const enclosed = (open, close, elements) =>
  fc.tuple(elements, space).map(([parts, gap]) => open + parts.join(',') + gap + close)

/** JSON texts in every spelling: escapes, number forms and white space. No object repeats a key. */
export const json = fc.letrec((tie) => ({
  value: padded(
    fc.oneof(
      { maxDepth: 4 },
      stringText,
      numberText,
      fc.constantFrom('true', 'false', 'null'),
      tie('array'),
      tie('object'),
    ),
  ),
  array: enclosed('[', ']', fc.array(tie('value'), { maxLength: 5 })),
  object: enclosed(
    '{',
    '}',
    fc
      .uniqueArray(fc.tuple(padded(keyText), tie('value')), { maxLength: 6, selector: ([key]) => JSON.parse(key) })
      .map((members) => members.map((member) => member.join(':'))),
  ),
})) as Record<'value' | 'array' | 'object', fc.Arbitrary<string>>

/** Strings long enough for the code that reads four bytes at a time. */
export const longStringText = fc
  .array(fc.tuple(fc.nat(40), spelled), { minLength: 60, maxLength: 90 })
  .map((runs) => `"${runs.map(([length, char]) => 'x'.repeat(length) + char).join('')}"`)

/** Enough keys, with a shared start, to reach the radix sort. They may repeat. */
export const wideKeys = fc
  .tuple(keyText, fc.array(keyText, { maxLength: 120, size: 'max' }))
  .map(([shared, keys]) => keys.map((key) => shared.slice(0, -1) + key.slice(1)))
