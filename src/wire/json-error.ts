export type JsonFault = 'syntax' | 'duplicate_key' | 'invalid_utf8' | 'too_deep' | 'trailing_data'

export const MAX_DEPTH = 256

const CLAUSES: Record<JsonFault, string> = {
  syntax: 'the JSON is malformed',
  duplicate_key: 'a key is repeated',
  invalid_utf8: 'the text is not UTF-8',
  too_deep: `values nest more than ${MAX_DEPTH} deep`,
  trailing_data: 'more data follows the JSON value',
}

/** Its message never quotes the input, so it is safe to log and to send. */
export class JsonError extends Error {
  readonly reason: JsonFault
  readonly offset: number

  constructor(reason: JsonFault, offset: number) {
    super(`${CLAUSES[reason]} at byte ${offset}`)
    this.reason = reason
    this.offset = offset
  }
}
