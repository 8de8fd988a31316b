import { type Span, sealInJson, sealInText } from './seal-in-json.ts'

/** The engine refuses one pattern for a token of many kilobytes, so a credential is matched a stretch at a time. */
const STRETCH = /.{1,256}/gsu

/** A shorter value, or a short word, would turn up in ordinary text. */
export const canBeScrubbed = (credential: string): boolean =>
  credential.length >= 12 || (credential.length >= 8 && /\d/.test(credential) && /[a-z]/i.test(credential))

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
    character === ' ' && '\\+',
    bytes.map((byte) => `%${hex(byte, 2)}`).join(''),
    bytes.map((byte) => `\\x${byte.toString(16).padStart(2, '0')}`).join(''),
  ]
  return `(?:${spellings.filter(Boolean).join('|')})`
}

/** An escaped backslash, or a JSON escape that may stand for a letter or a digit. */
const ESCAPE = /\\\\|\\u00([3-7][0-9a-fA-F])/g
const ESCAPE_START = Buffer.from('\\u00')

/** The same JSON, with its letters and digits written plainly. */
function withPlainLetters(bytes: Buffer): Buffer {
  if (!bytes.includes(ESCAPE_START)) return bytes
  const plain = bytes.toString('latin1').replace(ESCAPE, (spelling, hex = '0') => {
    const character = String.fromCharCode(Number.parseInt(hex, 16))
    return /[A-Za-z0-9]/.test(character) ? character : spelling
  })
  return plain.length === bytes.length ? bytes : Buffer.from(plain, 'latin1')
}

function sealer(credential: string, seal: typeof sealInJson): (bytes: Buffer) => Buffer {
  // A plain search for the longest run of letters and digits rules most text out.
  const anchor = Buffer.from(credential.split(/[^A-Za-z0-9]/).reduce((a, b) => (b.length > a.length ? b : a)))
  const [first, ...rest] = (credential.match(STRETCH) ?? []).map((text) => [...text].map(anySpelling).join(''))
  const start = new RegExp(first as string, 'g')
  const sequels = rest.map((pattern) => new RegExp(pattern, 'y'))
  return (bytes) => {
    if (!bytes.includes(anchor)) return bytes
    const text = bytes.toString('latin1')
    const spans: Span[] = []
    for (let match = start.exec(text); match; match = start.exec(text)) {
      let end = start.lastIndex
      for (const sequel of sequels) {
        sequel.lastIndex = end
        end = end > 0 && sequel.test(text) ? sequel.lastIndex : 0
      }
      start.lastIndex = end || match.index + 1
      if (end > 0) spans.push([match.index, end])
    }
    return spans.length === 0 ? bytes : Buffer.from(seal(text, spans), 'latin1')
  }
}

/** Makes the function that replaces each of these credentials with `[sealed]`. */
export function scrubber(credentials: string[], within: 'json' | 'text' = 'text'): (bytes: Buffer) => Buffer {
  const sealers = [...new Set(credentials)]
    .filter(canBeScrubbed)
    .map((credential) => sealer(credential, within === 'json' ? sealInJson : sealInText))
  return (bytes) => {
    if (sealers.length === 0) return bytes
    const plain = withPlainLetters(bytes)
    const sealed = sealers.reduce((text, seal) => seal(text), plain)
    return sealed === plain ? bytes : sealed
  }
}
