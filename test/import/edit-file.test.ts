import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseClientFile } from '../../src/admin/import/client-file.ts'
import { editedBytes } from '../../src/admin/setup/edit-file.ts'

function moved(path: string, text: string | Buffer, member: string, names: string[]) {
  const edit = { remove: names.map((name) => [member, name]), add: [[[member, 'sablegw'], { url: 'u' }]] }
  return editedBytes(parseClientFile(path, Buffer.from(text)), edit)
}

test('in JSON, the comments around an entry stay and those inside it go', () => {
  const text = `// mine
{
\t"s": {
\t\t// about a
\t\t"a": 1, // after a
\t\t// about b
\t\t"b": {
\t\t\t// "token": "old"
\t\t}
\t},
\t"n": 1.0
}
`
  expect(String(moved('a.json', text, 's', ['b']))).toBe(`// mine
{
\t"s": {
\t\t"sablegw": {
\t\t\t"url": "u"
\t\t},
\t\t// about a
\t\t"a": 1 // after a
\t\t// about b
\t},
\t"n": 1.0
}
`)
})

test('whichever members go, and however they are laid out, every comment between them stays', () => {
  const gap = fc.constantFrom('', ' ', '\n', '\r\n  ', ' /* note */ ', ' // note\n')
  const members = fc.array(fc.tuple(gap, gap, fc.boolean()), { minLength: 1, maxLength: 4 })
  fc.assert(
    fc.property(members, fc.boolean(), (all, hasTrailingComma) => {
      const body = all.map(([before, after], index) => `${before}"m${index}": {"k": ","}${after}`).join(',')
      const text = `{"s": {${body}${hasTrailingComma ? ',' : ''}}}`
      const names = all.flatMap(([, , goes], index) => (goes ? `m${index}` : []))
      expect(String(moved('a.json', text, 's', names)).split('note').length).toBe(text.split('note').length)
    }),
    { seed: 1, numRuns: 200 },
  )
})

test('in TOML, only the lines of the entry go, and the line ends stay', () => {
  const text =
    '# top\nn = 1.0\n\n# about a\n[s.a]\nk = [\n"x"]\n\n[s.a.env]\nT = "t" # secret\n\n# about b\n[s.b]\nk = 2\n'
  const expected = '# top\nn = 1.0\n\n# about a\n# about b\n[s.b]\nk = 2\n\n[s.sablegw]\nurl = "u"\n'
  const crlf = (lines: string) => lines.replaceAll('\n', '\r\n')
  expect(String(moved('a.toml', crlf(text), 's', ['a']))).toBe(crlf(expected))
})

test.each(['s.a.k = 1\ns.b.k = 2\n', '[s]\na = { k = 1 }\nb.k = 2\n', 's = { a = { k = 1 }, b = { k = 2 } }\n'])(
  '%j can be edited too',
  (text) => {
    expect(parseClientFile('a.toml', moved('a.toml', text, 's', ['a'])).content).toEqual({
      s: { b: { k: 2 }, sablegw: { url: 'u' } },
    })
  },
)

test.each(['utf8', 'utf16le'])('a file in %s keeps its byte order mark', (encoding) => {
  expect(moved('a.json', Buffer.from('\ufeff{"s": {"é": 1}}', encoding), 's', []).toString(encoding)).toMatch(
    /^\ufeff\{.*"é"/s,
  )
})

test('a file whose other bytes would change is refused', () => {
  expect(() => moved('a.json', Buffer.from('{"s": {"a": 1}} // é', 'latin1'), 's', ['a'])).toThrow('cannot be edited')
})
