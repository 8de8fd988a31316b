/** What each kind of approval is good for. */
import type { Gate } from '../../policy/permissions.ts'
import type { ApprovalStamp } from '../../receipts/record.ts'

export const APPROVED_BY_NOBODY = 'nobody (timed out)'

export const canStand = (gates: Gate[]): boolean => gates.every(({ name }) => name === 'require_approval_for')

export const areAgentfiles = (gates: Gate[]): boolean => gates.every(({ isAgentfiles }) => isAgentfiles)

export const hasFlowGate = (gates: Gate[]): boolean => gates.some(({ name }) => name === 'flow')

/** A standing approval lifts `--approve` alone, and a time-out only what the Agentfile itself asks for. */
export function lifts({ standing, approved_by }: ApprovalStamp, gates: Gate[]): boolean {
  if (standing) return canStand(gates)
  return approved_by !== APPROVED_BY_NOBODY || areAgentfiles(gates)
}
