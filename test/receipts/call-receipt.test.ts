import fc from 'fast-check'
import { expect, test } from 'vitest'
import { callReceiptText, withSignature } from '../../src/receipts/call-receipt.ts'
import { nodeCrypto } from '../../src/receipts/node-crypto.ts'
import { canonicalText } from '../../src/wire/canonical.ts'
import { call, chain } from './signed-records.ts'

const [receipt] = chain([call()])
const some = (members) => fc.record(members, { requiredKeys: [], noNullPrototype: true })

test('a receipt is written in canonical form with any of its optional members', () => {
  const before = some({ labels: fc.constant(['private', 'untrusted']) })
  const after = some({
    metered: fc.constant([{ quantity: 1.5, path: 'usage."é"', cost_micro_usd: 3 }]),
    redacted: fc.constant({ kinds: ['token'], count: 2 }),
    task_fp: fc.constant('ab'),
  })
  const subjects = some({ person_id: fc.constant('per_1'), run_id: fc.string() })
  const property = fc.property(before, after, subjects, (before, after, subjects) => {
    const facts = { ...receipt, ...receipt.actions.calls[0], policy: canonicalText(receipt.policy), approval: null }
    const known = { ...facts, run_id: null, ...subjects, extras: before }
    const text = callReceiptText(nodeCrypto, known, { ...receipt, extras: after }, receipt)
    expect(withSignature(text, receipt.signature)).toBe(canonicalText({ ...receipt, ...before, ...after, ...subjects }))
  })
  fc.assert(property, { seed: 3 })
})
