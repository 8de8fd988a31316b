import { NO_LIMITS } from '../../policy/spending.ts'
import { hashSecret, newId, newSecret } from '../../store/ids.ts'
import type { Key } from '../../store/registry/entities.ts'

/** A root key with no bounds, not saved yet, and the secret that is shown once. */
export function mintKey(name: string): { key: Key; secret: string } {
  const secret = newSecret('sk-sable_')
  const id = newId('key')
  const key: Key = {
    id,
    name,
    created_at: new Date().toISOString(),
    ended_at: null,
    hash: hashSecret(secret),
    expires_at: null,
    parent_id: null,
    root_id: id,
    mandate_id: null,
    policy_id: null,
    server_ids: null,
    limits: NO_LIMITS,
    run: null,
  }
  return { key, secret }
}
