/** Escapes and UTF-8, as the reader, the key order and the canonical form all need them. */

const decoder = new TextDecoder('utf-8', { ignoreBOM: true })
const encoder = new TextEncoder()

export const LETTER_U = 0x75

/** What the letter after a backslash stands for; 0 where it is no two-character escape. */
export const UNESCAPED: Uint8Array = new Uint8Array(256)
for (const letter of '"\\/bfnrt') UNESCAPED[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0)

const HEX = new Int8Array(256).map((_, byte) => {
  const digit = Number.parseInt(String.fromCharCode(byte), 16)
  return Number.isNaN(digit) ? -1 : digit
})

/** The value of four hex digits, or a negative number if they are not that. */
export function hexUnit(bytes: Uint8Array, at: number): number {
  return (
    ((HEX[bytes[at] as number] as number) << 12) |
    ((HEX[bytes[at + 1] as number] as number) << 8) |
    ((HEX[bytes[at + 2] as number] as number) << 4) |
    (HEX[bytes[at + 3] as number] as number)
  )
}

/** Lets long strings be read four bytes at a time. */
export function wordsOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length)
}

/** Sets a high bit of the result if any of the word's four bytes is the given one, and none otherwise. */
export function findByte(word: number, byte: number): number {
  const difference = word ^ Math.imul(byte, 0x01010101)
  return (difference - 0x01010101) & ~difference
}

export const HIGH_BITS: number = 0x80808080 | 0

export function encodeText(text: string): Uint8Array {
  return encoder.encode(text)
}

export function decodeText(bytes: Uint8Array, start: number, end: number): string {
  return decoder.decode(bytes.subarray(start, end))
}

const SHORT = 40
const codesOfLength = Array.from({ length: SHORT + 1 }, (_, length) => Array.from({ length }, () => 0))

/** For names and ids, calling the decoder costs several times more than the decoding. */
export function decodeAscii(bytes: Uint8Array, start: number, end: number): string {
  if (end - start > SHORT) return decodeText(bytes, start, end)
  const codes = codesOfLength[end - start] as number[]
  for (let at = start; at < end; at++) codes[at - start] = bytes[at] as number
  return String.fromCharCode.apply(null, codes)
}
