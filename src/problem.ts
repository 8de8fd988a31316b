export type ProblemCode = 'invalid_input' | 'not_found' | 'conflict' | 'forbidden' | 'unavailable' | 'upstream_failed'

/** A failure whose message is written for the user, and is safe to show through any door. */
export class Problem extends Error {
  readonly code: ProblemCode

  constructor(code: ProblemCode, message: string) {
    super(message)
    this.code = code
  }
}
