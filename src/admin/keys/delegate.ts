import { z } from 'zod'
import { type Agent, loadAgent } from '../../gateway/keys/agent.ts'
import { DAY_MS, MINUTE_MS } from '../../policy/periods.ts'
import { Problem } from '../../problem.ts'
import type { Key } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { displayName } from '../fields.ts'
import { parseInput } from '../operation.ts'
import { RULE_FIELDS } from '../rules/fields.ts'
import { LIMIT_FIELDS } from '../rules/limits.ts'
import { priceFloor } from '../servers/defaults.ts'
import { mintKey } from './mint.ts'
import type { NewKeyView } from './operations.ts'
import { saveKey } from './settings.ts'
import { keyView } from './view.ts'

const MAX_DEPTH = 8
const MAX_LIVE_KEYS = 1000
/** Keys that expire at once would otherwise let one agent fill the disk. */
const MAX_KEYS_A_DAY = 10_000
/** Each is a record, and a key with no budget left may add only so many. */
const MAX_KEYS_A_MINUTE_WHEN_SPENT = 60

const { allowed_tools, allowed_prompts, allowed_resources, denied_tools } = RULE_FIELDS

export const DELEGATION = z.strictObject({
  name: displayName,
  ...LIMIT_FIELDS,
  allowed_tools,
  allowed_prompts,
  allowed_resources,
  denied_tools,
})

async function obstacleTo(store: Store, parent: Agent, now: number): Promise<string | undefined> {
  const { root_id, run } = parent.key
  const refusal = parent.refusal(now)
  if (refusal) return refusal.message
  if (await store.settings.get('paused')) return 'The gateway is paused. Ask the operator to resume it.'
  if (run) return "A run's key cannot delegate."
  if (parent.lineage.length > MAX_DEPTH) return `Delegation goes at most ${MAX_DEPTH} deep.`
  if ((await store.keys.countLiveUnder(root_id, now)) >= MAX_LIVE_KEYS) {
    return `There are already ${MAX_LIVE_KEYS} live keys under this root key. Wait for some to expire.`
  }
  if (await store.keys.hasDelegatedSince(root_id, MAX_KEYS_A_DAY, now - DAY_MS)) {
    return `${MAX_KEYS_A_DAY} keys were delegated under this root key in 24 hours, which is the limit. Try again later.`
  }
  const isHasty = await store.keys.hasDelegatedSince(root_id, MAX_KEYS_A_MINUTE_WHEN_SPENT, now - MINUTE_MS)
  if (isHasty && (await store.ledger.preview(parent.accounts, Math.max(priceFloor(), 1)))?.code === 'budget_exceeded') {
    return `A key with no budget left may delegate ${MAX_KEYS_A_MINUTE_WHEN_SPENT} keys a minute. Try again later.`
  }
  return undefined
}

/** Mints a child key. Nothing is copied to it: each call is decided against its ancestors as they are then. */
export async function delegateKey(store: Store, agent: Agent, raw: unknown): Promise<NewKeyView> {
  const input = parseInput(DELEGATION, raw)
  const { key: blank, secret } = mintKey(input.name)
  return store.change(async ({ store, record }) => {
    // Read again, as the parent may have been revoked while the request's body arrived.
    const parent = (await store.keys.byId(agent.key.id)) as Key
    if (parent.hash !== agent.key.hash) throw new Problem('forbidden', 'This key was rotated.')
    const obstacle = await obstacleTo(store, await loadAgent(store, parent), Date.now())
    if (obstacle) throw new Problem('forbidden', obstacle)
    const { root_id, owner_id } = parent
    const key = await saveKey(store, { ...blank, parent_id: parent.id, root_id, ...(owner_id && { owner_id }) }, input)
    await record({
      kind: 'admin',
      action: 'key.delegate',
      actor: parent.id,
      subject: key.id,
      key_id: key.id,
      person_id: owner_id,
      details: input,
    })
    return { ...(await keyView(store, key)), key: secret }
  })
}
