import { MINUTE_MS } from '../../policy/periods.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { ApprovalStamp } from '../../receipts/record.ts'
import type { Collection } from '../../store/documents.ts'
import type { Store } from '../../store/store.ts'
import type { StandingApproval, WaitingApproval } from './waiting.ts'

export const STANDING_APPROVALS: Collection<StandingApproval> = { name: 'standing-approvals' }

type Subject = Pick<StandingApproval, 'key_id' | 'server_id' | 'tool'>

export const standingKey = ({ key_id, server_id, tool }: Subject): string =>
  `${key_id}:${server_id}:${nodeCrypto.sha256(tool)}`

export function standingFor(call: WaitingApproval, stamp: ApprovalStamp, expires_at: string): StandingApproval {
  const { key_id, key_name, owner_id, server_id, server_name, tool } = call
  return { ...stamp, key_id, key_name, owner_id, server_id, server_name, tool, expires_at }
}

export const standingStamp = ({ id, approved_at, approved_by }: StandingApproval): ApprovalStamp => ({
  id,
  approved_at,
  approved_by,
  standing: true,
})

/** One that was given while the clock was ahead would otherwise last until that time comes. */
export const isInForce = ({ approved_at }: StandingApproval): boolean =>
  Date.parse(approved_at) < Date.now() + MINUTE_MS

export async function findStanding(store: Store, subject: Subject): Promise<StandingApproval | undefined> {
  const standing = await store.documents(STANDING_APPROVALS).get(standingKey(subject))
  return standing && isInForce(standing) ? standing : undefined
}

/** Replaces an earlier one for the same key and tool. */
export function saveStanding(store: Store, standing: StandingApproval): Promise<void> {
  const { id, key_id, owner_id, server_id, tool, approved_by, expires_at } = standing
  return store.change(async ({ store, record }) => {
    await store
      .documents(STANDING_APPROVALS)
      .put(standingKey(standing), standing, { expiresAt: Date.parse(expires_at) })
    const subjects = { subject: id, key_id, person_id: owner_id ?? undefined, server_id, tool }
    await record({ kind: 'admin', action: 'approval.stand', actor: approved_by, ...subjects, details: { expires_at } })
  })
}
