import type { PolicyView } from '../../admin/policies/operations.ts'
import { facts, ruleFacts } from '../rules/describe.ts'

export const describePolicy = (policy: PolicyView): string =>
  facts([['name', policy.name], ['id', policy.id], ...ruleFacts(policy)])
