import type { z } from 'zod'
import type { KEY_FIELDS } from '../../admin/keys/settings.ts'
import type { Arguments, Values } from '../command.ts'
import { LIMIT_FLAGS, readLimits } from '../flags/limits.ts'
import { RULE_FLAGS } from '../flags/rules.ts'
import { readList } from '../flags/values.ts'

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
