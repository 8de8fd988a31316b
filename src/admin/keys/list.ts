import { setImmediate as yieldTurn } from 'node:timers/promises'
import { z } from 'zod'
import { ref } from '../fields.ts'
import { operation } from '../operation.ts'
import { EVERYONE } from '../roles.ts'
import { ownerIdFor } from './owners.ts'
import { type KeyView, keyViews } from './view.ts'

/** Calls are served between batches, and one call waits for several of them. */
const BATCH = 100

export interface KeyList {
  data: KeyView[]
  /** With a `limit`, the `after` of the next page, or null on the last. */
  next?: string | null
}

export const listKeys = operation({
  summary: 'List the keys, oldest first',
  roles: EVERYONE,
  input: z.strictObject({
    all: z.boolean().optional().describe('Also delegated keys and keys of runs that are no longer active'),
    search: z
      .string()
      .regex(/^\P{Cc}{0,256}$/u, 'must be a short line of text')
      .optional()
      .describe('Part of a name, or an id'),
    status: z.enum(['active', 'expired', 'revoked']).optional(),
    owner: ref.optional().describe("A person's id or name"),
    root_id: ref.optional().describe('Only this root key and those under it'),
    mandate_id: ref.optional(),
    policy_id: ref.optional(),
    limit: z.int().min(1).max(1000).optional().describe('The size of a page. Without it, all are listed'),
    after: ref.optional().describe('The `next` of the page before'),
  }),
  async run(admin, input): Promise<KeyList> {
    const { store } = admin
    const { all = false, limit = Number.POSITIVE_INFINITY } = input
    const page = { all, limit: BATCH, search: input.search || undefined, ownerId: await ownerIdFor(admin, input.owner) }
    const isShown = (view: KeyView): boolean =>
      (all || view.status === 'active' || !(view.parent_id ?? view.run_id)) &&
      (['status', 'root_id', 'mandate_id', 'policy_id'] as const).every(
        (name) => !input[name] || view[name] === input[name],
      )
    const data: KeyView[] = []
    for (let { after } = input; data.length <= limit; await yieldTurn()) {
      const keys = await store.keys.page({ ...page, after })
      data.push(...(await keyViews(store, keys)).filter(isShown))
      if (keys.length < BATCH) break
      after = keys.at(-1)?.id
    }
    if (input.limit === undefined) return { data }
    return { data: data.slice(0, limit), next: data.length > limit ? (data[limit - 1]?.id ?? null) : null }
  },
})
