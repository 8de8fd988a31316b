import { resetKey, revokeKey, rotateKey, showKey } from '../../admin/keys/operations.ts'
import { byName } from '../frame/by-name.ts'
import type { Command } from '../frame/command.ts'
import { note } from '../terminal/output.ts'
import { describeKey } from './describe.ts'

export const show: Command = byName(showKey, describeKey)
export const reset: Command = byName(resetKey, ({ id, root_id, name, effective }) => {
  const flow = id === root_id ? ' It starts afresh under the flow rule.' : ` For the flow rule, reset ${root_id}.`
  return `Closed the circuit breaker of "${name}".${effective.flow ? flow : ''}`
})
export const rotate: Command = byName(rotateKey, ({ name, key }) => {
  note(`"${name}" has a new secret, which is shown only now. The old one has stopped working.`)
  return key
})
export const revoke: Command = byName(revokeKey, ({ name, id }) => `Revoked "${name}" (${id}) and any keys under it.`)
