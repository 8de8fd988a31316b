/**
 * A tape lists a document's values and keys in source order, three integers each: a tag, a start and an end.
 * A token is an index into it, and its type is told by its first source byte.
 *
 * A tag holds flags in its low bits and a distance above them. A value's distance leads past all that it holds. A key's
 * leads from its object to the key that takes its place once the members are sorted.
 */
export type Tape = Int32Array

export const START = 1
export const END = 2
export const TOKEN_SIZE = 3

/** The token's source bytes may differ from its canonical form. */
export const REWRITE = 1
export const HAS_ESCAPE = 2
export const NON_ASCII = 4
export const FLAG_BITS = 3

export const QUOTE = 0x22
export const PLUS = 0x2b
export const COMMA = 0x2c
export const MINUS = 0x2d
export const DOT = 0x2e
export const ZERO = 0x30
export const COLON = 0x3a
export const OPEN_BRACKET = 0x5b
export const BACKSLASH = 0x5c
export const CLOSE_BRACKET = 0x5d
export const OPEN_BRACE = 0x7b
export const CLOSE_BRACE = 0x7d

/** The token after this value and all that it holds. */
export function after(tape: Tape, token: number): number {
  return token + ((tape[token] as number) >> FLAG_BITS)
}

export function isSpace(byte: number): boolean {
  return byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09
}
