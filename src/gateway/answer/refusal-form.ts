import { Refusal, type RefusalCode } from '../../policy/refusal.ts'

interface Form {
  status: number
  /** Ours lie outside the range that JSON-RPC and MCP reserve. */
  rpcCode: number
  /** The status stands even for an MCP client. */
  always?: true
  /** The model can do something about it, so an MCP client's tool call gets it as a result. */
  forModel?: true
  /** Further members of `error.data`. */
  details?: object
}

const FORMS: Record<RefusalCode, Form> = {
  invalid_request: { status: 400, rpcCode: -32600, always: true },
  header_mismatch: { status: 400, rpcCode: -32020, always: true },
  invalid_key: { status: 401, rpcCode: 40101, always: true },
  key_expired: { status: 401, rpcCode: 40102, always: true },
  key_revoked: { status: 401, rpcCode: 40103, always: true },
  budget_exceeded: { status: 402, rpcCode: 40201, forModel: true },
  policy_denied: { status: 403, rpcCode: 40301, forModel: true },
  tool_changed: { status: 403, rpcCode: 40302 },
  approval_denied: { status: 403, rpcCode: 40303, forModel: true },
  server_disabled: { status: 403, rpcCode: 40304 },
  paused: { status: 403, rpcCode: 40305, forModel: true },
  unknown_server: { status: 404, rpcCode: 40401, always: true },
  unknown_session: { status: 404, rpcCode: 40402, always: true },
  method_not_allowed: { status: 405, rpcCode: 40501, always: true },
  cancelled: { status: 409, rpcCode: 40901 },
  request_too_large: { status: 413, rpcCode: 41301, always: true },
  unsupported_media_type: { status: 415, rpcCode: 41501, always: true },
  rate_limited: { status: 429, rpcCode: 42901, forModel: true },
  breaker_open: { status: 429, rpcCode: 42902, forModel: true },
  upstream_unreachable: { status: 502, rpcCode: 50201, forModel: true },
  upstream_unusable: { status: 502, rpcCode: 50202, forModel: true },
  upstream_auth: { status: 502, rpcCode: 50203, forModel: true },
  ledger_unavailable: { status: 503, rpcCode: 50301 },
  interrupted: { status: 503, rpcCode: 50302 },
  upstream_timeout: { status: 504, rpcCode: 50401, forModel: true },
}

/** A refusal to which the specification gives an error code, and perhaps a status, of its own. */
export class SpecifiedRefusal extends Refusal {
  readonly form: Partial<Form>

  constructor(code: RefusalCode, message: string, form: Partial<Form>) {
    super(code, message)
    this.form = form
  }
}

export function unknownMethod(isModern: boolean): Refusal {
  const message = 'The gateway does not pass this method. Use one that the server advertises through it.'
  return new SpecifiedRefusal('policy_denied', message, {
    rpcCode: -32601,
    ...(isModern && { status: 404, always: true }),
  })
}

/** MCP clients get 200 where they can, since on a 4xx they drop the connection or start OAuth. */
export function refusalForm(refusal: Refusal, isMcpClient: boolean): Form {
  const form = { ...FORMS[refusal.code], ...(refusal instanceof SpecifiedRefusal && refusal.form) }
  return isMcpClient && !form.always ? { ...form, status: 200 } : form
}
