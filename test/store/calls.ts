import { Refusal } from '../../src/policy/refusal.ts'
import { type Account, NO_LIMITS } from '../../src/policy/spending.ts'
import { nodeCrypto } from '../../src/receipts/node-crypto.ts'
import { newRequestId } from '../../src/store/ids.ts'
import type { Charge, Hold } from '../../src/store/ledger/holds.ts'
import type { Settlement } from '../../src/store/ledger/ledger.ts'
import type { Store } from '../../src/store/store.ts'

const rules = '{"allowed_tools":["echo"]}'
const sha256 = nodeCrypto.sha256(rules)
const ruleSet = { sha256, policy: `{"id":null,"sha256":"${sha256}"}`, rules }

/** Asks the ledger to hold a call's price, as the gateway does before it dials. */
export async function hold(store: Store, facts: Partial<Charge> = {}, accounts?: Account[]) {
  const { tool = 'echo', key_id = 'key_a' } = facts
  const call: Charge = {
    ...{ kind: 'mcp_call', request_id: newRequestId('mcp'), server_id: 'mcp_a', key_id, run_id: null, tool },
    ...{ args_fp: nodeCrypto.sha256(`${tool}|{}`), args_len: 2, policy: ruleSet.policy, approval: null, price: 100 },
    ...facts,
  }
  accounts ??= [{ id: key_id, type: 'key', name: key_id, limits: NO_LIMITS }]
  const held = await store.ledger.hold({ call, accounts, ruleSet, revision: store.revision(), continues: undefined })
  if (held === 'stale') throw new Error('The rules changed during the call.')
  return held
}

export function settle(store: Store, held: Hold | Refusal, ending: Partial<Settlement> = {}) {
  if (held instanceof Refusal) throw new Error(held.message)
  const result = { fp: nodeCrypto.sha256(held.call.request_id), len: 64 }
  return store.ledger.settle(held, { status: 'ok', delivered: true, result, latencyMs: 7, ...ending })
}

/** A whole call, without a gateway. Gives its receipt. */
export async function call(store: Store, facts: Partial<Charge> = {}, ending: Partial<Settlement> = {}) {
  return JSON.parse((await settle(store, await hold(store, facts), ending))?.text ?? 'null')
}
