import { resetKey, revokeKey, showKey } from '../../admin/keys/operations.ts'
import { byName } from '../frame/by-name.ts'
import type { Command } from '../frame/command.ts'
import { describeKey } from './describe.ts'

export const show: Command = byName(showKey, describeKey)
export const reset: Command = byName(resetKey, ({ name }) => `Closed the circuit breaker of "${name}".`)
export const revoke: Command = byName(revokeKey, ({ name, id }) => `Revoked "${name}" (${id}) and any keys under it.`)
