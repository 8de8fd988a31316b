/** What a person is shown of a call that waits. The portal shares these types. */
export interface WaitingApproval {
  id: string
  key_id: string
  key_name: string
  server_id: string
  server_name: string
  tool: string
  run_id: string | null
  /** Which rule asks for a person. */
  reason: string
  args_fp: string
  args_len: number
  requested_at: string
  expires_at: string
}

export interface ApprovalDetail extends WaitingApproval {
  /** The canonical JSON that `args_fp` covers. It is text, since parsing would round large numbers. */
  arguments_json: string
}

export type Decision = 'approved' | 'denied'

export interface DecidedApproval extends WaitingApproval {
  decision: Decision
  decided_by: string
  decided_at: string
}
