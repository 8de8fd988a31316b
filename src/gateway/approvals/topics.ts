/** What other processes ask the one that holds a call. Its arguments are in that process's memory, and nowhere else. */
import type { Topic } from '../../store/peers/peers.ts'
import type { ApprovalDetail, DecidedApproval, Ruling, WaitingApproval } from './waiting.ts'

export const LIST_WAITING: Topic<null, WaitingApproval[]> = { name: 'approvals.list' }

/** These two are answered with nothing by a process that does not hold the call. */
export const SHOW_WAITING: Topic<{ id: string }, ApprovalDetail | undefined> = { name: 'approvals.show' }
export const DECIDE_WAITING: Topic<{ id: string; ruling: Ruling }, DecidedApproval | 'unrecorded' | undefined> = {
  name: 'approvals.decide',
}
