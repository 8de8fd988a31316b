import type { MandateView } from '../../admin/mandates/operations.ts'
import { facts, limitFacts, ruleFacts, standing } from '../rules/describe.ts'

export function describeMandate(mandate: MandateView): string {
  return facts([
    ['name', mandate.name],
    ['id', mandate.id],
    ['status', standing(mandate)],
    ...limitFacts(mandate),
    ...ruleFacts(mandate),
    ['revoked', mandate.revoked_at],
  ])
}
