import type { KeyView } from '../../admin/keys/view.ts'
import { allowlist, type Fact, facts, limitFacts, ruleFacts, standing } from '../rules/describe.ts'

function seenFacts({ effective, seen }: KeyView): Fact[] {
  return Object.entries(seen).map(([label, call]) => [
    `seen ${label}`,
    call ? `${call.tool} on ${call.server} (${call.request_id})` : effective.flow && 'nothing',
  ])
}

export function describeKey(key: KeyView): string {
  return facts([
    ['name', key.name],
    ['id', key.id],
    ['status', standing(key)],
    ['why', key.status_reason],
    ['owner', key.owner_name && `${key.owner_name}, whose bounds apply too`],
    ['delegated by', key.parent_id && `${key.parent_id}, whose rules and limits apply too`],
    ['mandate', key.mandate_name && `${key.mandate_name}, whose rules and limits apply too`],
    ['run', key.run_id],
    ...limitFacts(key),
    ['servers', allowlist(key.server_names)],
    ['policy', key.policy_name],
    ...ruleFacts(key),
    ...seenFacts(key),
    ['created', key.created_at],
    ['revoked', key.revoked_at],
  ])
}
