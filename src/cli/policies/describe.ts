import type { PolicyView } from '../../admin/policies.ts'
import { facts, ruleFacts } from '../describe.ts'

export const describePolicy = (policy: PolicyView): string =>
  facts([['name', policy.name], ['id', policy.id], ...ruleFacts(policy)])
