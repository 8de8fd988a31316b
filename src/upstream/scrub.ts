/** A shorter value would turn up in ordinary text. */
const MIN_LENGTH = 12

export const isSecretName = (name: string): boolean =>
  /key|token|secret|passw|credential|auth(?!or)|authoriz/i.test(name)

/** Matches a character as it is, percent-encoded, or escaped for JSON, even JSON that is quoted inside JSON. */
function anySpelling(character: string): string {
  if (/[A-Za-z0-9]/.test(character)) return character
  const hex = (code: number, width: number): string =>
    code
      .toString(16)
      .padStart(width, '0')
      .replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`)
  const bytes = [...Buffer.from(character)]
  const shortEscape = character === '/' ? '/' : /^"\\([^u])"$/.exec(JSON.stringify(character))?.[1]
  const spellings = [
    character.replace(/./gs, (unit) => `\\\\{1,2}u${hex(unit.charCodeAt(0), 4)}`),
    shortEscape && `\\\\{1,3}\\x${shortEscape.charCodeAt(0).toString(16)}`,
    bytes.map((byte) => `%${hex(byte, 2)}`).join(''),
    bytes.map((byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join(''),
  ]
  return `(?:${spellings.filter(Boolean).join('|')})`
}

/** Makes the function that replaces each of these credentials with `[sealed]`. */
export function scrubber(credentials: string[]): (bytes: Buffer) => Buffer {
  const searches = [...new Set(credentials)]
    .filter(({ length }) => length >= MIN_LENGTH)
    .map((credential) => ({
      // Encoders leave letters and digits alone, so a plain search for the longest run of them rules most text out.
      anchor: Buffer.from(credential.split(/[^A-Za-z0-9]/).reduce((a, b) => (b.length > a.length ? b : a))),
      pattern: new RegExp([...credential].map(anySpelling).join(''), 'g'),
    }))
  return (bytes) =>
    searches.reduce(
      (text, { anchor, pattern }) =>
        text.includes(anchor) ? Buffer.from(text.toString('latin1').replace(pattern, '[sealed]'), 'latin1') : text,
      bytes,
    )
}
