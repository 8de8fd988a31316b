import { removePolicy, showPolicy } from '../../admin/policies/operations.ts'
import { byName } from '../frame/by-name.ts'
import type { Command } from '../frame/command.ts'
import { describePolicy } from './describe.ts'

export const show: Command = byName(showPolicy, describePolicy)
export const remove: Command = byName(removePolicy, ({ name }) => `Removed "${name}".`)
