export type RefusalCode =
  | 'invalid_key'
  | 'key_expired'
  | 'key_revoked'
  | 'unknown_server'
  | 'unknown_session'
  | 'invalid_request'
  | 'header_mismatch'
  | 'method_not_allowed'
  | 'request_too_large'
  | 'unsupported_media_type'
  | 'policy_denied'
  | 'tool_changed'
  | 'approval_denied'
  | 'server_disabled'
  | 'paused'
  | 'budget_exceeded'
  | 'rate_limited'
  | 'breaker_open'
  | 'upstream_unreachable'
  | 'upstream_unusable'
  | 'upstream_auth'
  | 'upstream_timeout'
  | 'ledger_unavailable'
  | 'cancelled'
  | 'interrupted'

/**
 * Why a request goes no further. The message reaches the agent and the ledger, so it never holds arguments,
 * results, addresses or credentials.
 */
export class Refusal {
  readonly code: RefusalCode
  readonly message: string
  readonly retryAfterSeconds: number | undefined

  constructor(code: RefusalCode, message: string, retryAfterSeconds?: number) {
    this.code = code
    this.message = message
    this.retryAfterSeconds = retryAfterSeconds
  }
}
