/** What a person is shown of a call that waits. The portal shares these types. */
export interface WaitingApproval {
  id: string
  key_id: string
  /** An agent names its own children, so a delegated key's name is followed by its root's. */
  key_name: string
  /** Null unless the key was delegated. */
  root_name: string | null
  owner_id: string | null
  owner_name: string | null
  server_id: string
  server_name: string
  tool: string
  run_id: string | null
  /** Which rules ask for a person. */
  reason: string
  /** Whether a standing approval would let calls like this one through. */
  can_stand: boolean
  args_fp: string
  args_len: number
  requested_at: string
  expires_at: string
}

export interface ApprovalDetail extends WaitingApproval {
  /** The canonical JSON that `args_fp` covers. It is text, since parsing would round large numbers. */
  arguments_json: string
}

/** What a person decides. */
export interface Ruling {
  decision: 'approved' | 'denied'
  decided_by: string
  /** Why the call is denied, for the agent. */
  denial_reason?: string
  /** Until when the key may repeat the tool. */
  standing_until?: string
}

export interface DecidedApproval extends WaitingApproval, Ruling {
  decided_at: string
  /** False if the call's hold had ended. The agent then learns of the decision, and the tool runs, only on a retry. */
  was_held: boolean
}

/** Lets one key repeat one tool without asking. Its id is that of the approval which made it. */
export interface StandingApproval
  extends Pick<WaitingApproval, 'id' | 'key_id' | 'key_name' | 'owner_id' | 'server_id' | 'server_name' | 'tool'> {
  approved_by: string
  approved_at: string
  expires_at: string
}
