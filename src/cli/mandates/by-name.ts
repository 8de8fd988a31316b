import { resetMandate, revokeMandate, showMandate } from '../../admin/mandates/operations.ts'
import { byName } from '../frame/by-name.ts'
import type { Command } from '../frame/command.ts'
import { describeMandate } from './describe.ts'

export const show: Command = byName(showMandate, describeMandate)
export const reset: Command = byName(resetMandate, ({ name }) => `Closed the circuit breaker of "${name}".`)
export const revoke: Command = byName(revokeMandate, ({ name }) => `Revoked "${name}" and every key under it.`)
