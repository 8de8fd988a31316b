import type { KeyView } from '../../admin/keys/view.ts'
import { allowlist, facts, limitFacts, ruleFacts, standing } from '../rules/describe.ts'

export function describeKey(key: KeyView): string {
  return facts([
    ['name', key.name],
    ['id', key.id],
    ['status', standing(key)],
    ['delegated by', key.parent_id && `${key.parent_id}, whose rules and limits apply too`],
    ['mandate', key.mandate_name && `${key.mandate_name}, whose rules and limits apply too`],
    ['run', key.run_id],
    ...limitFacts(key),
    ['servers', allowlist(key.server_names)],
    ['policy', key.policy_name],
    ...ruleFacts(key),
    ['created', key.created_at],
    ['revoked', key.revoked_at],
  ])
}
