export type ProblemCode =
  | 'invalid_input'
  | 'unknown_name'
  | 'not_found'
  | 'conflict'
  | 'stale'
  | 'forbidden'
  | 'unavailable'
  | 'upstream_failed'

/** A failure whose message is written for the user, and is safe to show to anyone. */
export class Problem extends Error {
  readonly code: ProblemCode

  constructor(code: ProblemCode, message: string) {
    super(message)
    this.code = code
  }
}

/** A key or token that was pasted in place of a name is not repeated. */
export function notFound(noun: string, ref: string): Problem {
  const isSecret = /sk-sable_|sable-[a-z-]+_[\w-]{43}/.test(ref)
  return new Problem(
    'not_found',
    isSecret ? `That is a secret; give the ${noun}'s name or id.` : `There is no ${noun} "${ref}".`,
  )
}
