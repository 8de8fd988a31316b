import type { Context } from 'hono'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import type { Problem, ProblemCode } from '../problem.ts'

/** A request that is turned away before it reaches an operation. */
export class ApiError extends Error {
  readonly status: ContentfulStatusCode
  readonly code: string

  constructor(status: ContentfulStatusCode, code: string, message: string) {
    super(message)
    this.status = status
    this.code = code
  }
}

const STATUSES: Record<ProblemCode, ContentfulStatusCode> = {
  invalid_input: 400,
  unknown_name: 400,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  stale: 412,
  upstream_failed: 502,
  unavailable: 503,
}

export function errorResponse(c: Context, error: ApiError | Problem): Response {
  const { code, message } = error
  return c.json({ error: { code, message } }, error instanceof ApiError ? error.status : STATUSES[error.code])
}
