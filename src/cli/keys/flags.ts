import type { z } from 'zod'
import type { KEY_FIELDS } from '../../admin/keys/settings.ts'
import type { KeyView } from '../../admin/keys/view.ts'
import type { Settings } from '../flags/settings.ts'
import { readList } from '../flags/values.ts'
import type { Values } from '../frame/command.ts'
import { FLOW_FLAG, RULE_FLAGS } from '../rules/flags.ts'
import { LIMIT_FLAGS, readLimits } from '../rules/limit-flags.ts'

/** These are given when a key is made, and stay. */
export const NEW_KEY_FLAGS = {
  mandate: {
    type: 'string',
    valueHint: 'NAME',
    description: 'A mandate whose limits and rules it shares',
    saved: (key) => key.mandate_name,
  },
  owner: {
    type: 'string',
    valueHint: 'PERSON',
    description: 'The person whose key it is',
    saved: (key) => key.owner_name,
  },
} as const satisfies Settings<KeyView>

export const KEY_FLAGS = {
  ...LIMIT_FLAGS,
  servers: {
    type: 'string',
    valueHint: 'a,b',
    description: 'The only servers that it may use',
    saved: (key) => key.server_names,
  },
  policy: {
    type: 'string',
    valueHint: 'NAME',
    description: 'A policy, instead of rules of its own',
    saved: (key) => key.policy_name,
  },
  ...RULE_FLAGS,
  ...FLOW_FLAG,
} as const satisfies Settings<KeyView>

/** All but the rule flags. */
export function readKeyFlags(
  args: Values<typeof KEY_FLAGS>,
  limits = readLimits,
): z.input<z.ZodObject<typeof KEY_FIELDS>> {
  return { ...limits(args), server_ids: readList(args.servers), policy_id: args.policy }
}
