/** Controls, bidi overrides, zero-width and other invisible characters, line separators and lone surrogates. */
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu

const escaped = (character: string): string =>
  character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)

/** Others' text as one line that can neither drive a terminal nor hide or reorder what a person reads. */
export const printable = (text: string): string => text.replace(INVISIBLE, escaped)

/** The same for text of several lines. JSON stays the same JSON, since the escapes are JSON's own. */
export const printableLines = (text: string): string => text.split('\n').map(printable).join('\n')
