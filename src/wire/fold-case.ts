const NOT_ASCII = /[\u0080-\uffff]/

/**
 * A lowercase key shared by any two strings that a case-insensitive decoder (Go's encoding/json, .NET, Java) takes for
 * the same name. It errs toward merging: `ß` and `ss` share a key too.
 */
export function foldCase(text: string): string {
  if (!NOT_ASCII.test(text)) return text.toLowerCase()
  // Some letters meet only in uppercase (ſ and s, ı and i), others only in lowercase (the Kelvin sign and k).
  const folded = text.toLowerCase().toUpperCase().toLowerCase()
  // JavaScript lowercases Σ by its place in the word, and İ to i with a combining dot; Java maps each to one letter.
  return folded.replaceAll('ς', 'σ').replace(/i\u0307+/g, 'i')
}
