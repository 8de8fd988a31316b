import { removePolicy, showPolicy } from '../../admin/policies.ts'
import { byName } from '../by-name.ts'
import type { Command } from '../command.ts'
import { describePolicy } from './describe.ts'

export const show: Command = byName(showPolicy, describePolicy)
export const remove: Command = byName(removePolicy, ({ name }) => `Removed "${name}".`)
