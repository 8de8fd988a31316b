import type { Context } from 'hono'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import { Problem, type ProblemCode } from '../problem.ts'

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
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  upstream_failed: 502,
  unavailable: 503,
}

function asApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error
  if (error instanceof Problem) return new ApiError(STATUSES[error.code], error.code, error.message)
  console.error(error)
  return new ApiError(500, 'internal', 'The gateway failed unexpectedly; its log says why.')
}

export function errorResponse(c: Context, error: unknown): Response {
  const { status, code, message } = asApiError(error)
  return c.json({ error: { code, message } }, status)
}
