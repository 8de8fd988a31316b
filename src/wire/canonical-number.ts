import { ZERO } from './json-tape.ts'

/** A number's magnitude in one spelling only: its significant digits and the place of the decimal point. */
function decimalValue(text: string): string {
  const [mantissa = '', exponent = '0'] = text.toLowerCase().split('e')
  const [whole = '', fraction = ''] = mantissa.replace('-', '').split('.')
  const digits = whole + fraction
  const first = digits.search(/[1-9]/)
  if (first < 0) return '0'
  let end = digits.length
  while (digits.charCodeAt(end - 1) === ZERO) end--
  return `${digits.slice(first, end)}e${whole.length - first + Number(exponent)}`
}

/** RFC 8785's text for a number token if it has the same decimal value, else the token. */
export function canonicalNumber(token: string): string {
  const value = Number(token)
  if (!Number.isFinite(value)) return token
  const text = String(value)
  // Up to 15 digits always survive a double of the normal range.
  if (text === token || (token.length <= 15 && Math.abs(value) > 1e-300)) return text
  return decimalValue(text) === decimalValue(token) ? text : token
}
