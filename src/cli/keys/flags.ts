import type { z } from 'zod'
import type { KEY_FIELDS } from '../../admin/keys/settings.ts'
import { readList } from '../flags/values.ts'
import type { Arguments, Values } from '../frame/command.ts'
import { RULE_FLAGS } from '../rules/flags.ts'
import { LIMIT_FLAGS, readLimits } from '../rules/limit-flags.ts'

export const KEY_FLAGS = {
  ...LIMIT_FLAGS,
  servers: { type: 'string', valueHint: 'a,b', description: 'The only servers that it may use' },
  policy: { type: 'string', valueHint: 'NAME', description: 'A policy, instead of rules of its own' },
  ...RULE_FLAGS,
} as const satisfies Arguments

/** All but the rule flags. */
export function readKeyFlags(args: Values<typeof KEY_FLAGS>): z.input<z.ZodObject<typeof KEY_FIELDS>> {
  return { ...readLimits(args), server_ids: readList(args.servers), policy_id: args.policy }
}
