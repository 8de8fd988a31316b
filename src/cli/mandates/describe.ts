import type { MandateView } from '../../admin/mandates.ts'
import { facts, limitFacts, ruleFacts, standing } from '../describe.ts'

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
