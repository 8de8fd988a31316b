import assert from 'node:assert/strict'
import { request } from 'undici'
import { bearer, MCP_HEADERS, sendForJson } from './client.js'

/** Load that remembers each call, so that the ledger can be held to what the callers and the upstream saw. */
export class TrackedLoad {
  calls = 0
  /** The signature of each receipt that reached a caller, by request id. */
  receipts = new Map()

  constructor(gateway) {
    this.gateway = gateway
  }

  /** Makes one call and gives its refusal, if any. The call's number is its run id. */
  async call(key, tool, { signal } = {}) {
    const n = ++this.calls
    const params = { name: tool, arguments: { n }, _meta: { sable_run_id: `${n}`, progressToken: n } }
    const body = JSON.stringify({ jsonrpc: '2.0', id: n, method: 'tools/call', params })
    const response = await request(this.gateway.url, {
      method: 'POST',
      headers: { ...MCP_HEADERS, ...bearer(key) },
      body,
      signal,
    })
    const text = await response.body.text()
    const answer = JSON.parse(text.startsWith('{') ? text : text.slice(text.lastIndexOf('\ndata:') + '\ndata:'.length))
    assert.equal(answer.id, n, `Call ${n} got another's answer: ${text.slice(0, 300)}`)
    const refusal = answer.error ? (answer.error.data ?? {}) : answer.result._meta?.sable_refusal
    const receipt = (refusal ?? answer.result._meta)?.sable_receipt
    if (!refusal) assert(receipt && answer.result.content[0].text === `call ${n}.`, `Call ${n} got a wrong result`)
    if (receipt) this.receipts.set(receipt.request_id, receipt.signature)
    return refusal && { ...refusal, message: answer.error?.message ?? answer.result.content[0].text }
  }

  /** Fails unless the chain verifies, nothing that anyone saw is missing, and each key's credit fits its receipts. */
  async audit(upstream, keys) {
    const unrecorded = new Map(this.receipts)
    const accounted = new Set()
    const statuses = {}
    const spent = {}
    for await (const receipt of this.gateway.receipts({ verify: true })) {
      if (unrecorded.get(receipt.request_id) === receipt.signature) unrecorded.delete(receipt.request_id)
      assert(!accounted.has(Number(receipt.run_id)), `Call ${receipt.run_id} has two receipts`)
      accounted.add(Number(receipt.run_id))
      statuses[receipt.status] = (statuses[receipt.status] ?? 0) + 1
      spent[receipt.key_id] = (spent[receipt.key_id] ?? 0) + receipt.cost_micro_usd
    }
    assert(this.receipts.size > 0, 'No caller got a receipt')
    assert.equal(unrecorded.size, 0, `${unrecorded.size} receipts that callers saw are not in the ledger`)
    const seen = await sendForJson(`${upstream.origin}/seen`, { method: 'GET' })
    assert.equal(new Set(seen).size, seen.length, 'The upstream got a call twice')
    const lost = seen.filter((n) => !accounted.has(n))
    assert.equal(lost.length, 0, `${lost.length} calls that the upstream saw are not in the ledger`)
    for (const { id, key, dollars } of keys) {
      const left = Math.round(dollars * 1e6) - (spent[id] ?? 0)
      assert(left >= 0, `A key overspent by ${-left} micro-USD`)
      const credit = await sendForJson(`${this.gateway.server.origin}/v1/credit`, {
        method: 'GET',
        headers: bearer(key),
      })
      assert.equal(
        credit.remaining_micro_usd,
        left,
        `A key has ${credit.remaining_micro_usd} left, but ${left} by its receipts`,
      )
    }
    return Object.entries(statuses).map(([status, count]) => `${count} ${status}`)
  }

  async createKey(name, dollars) {
    return { ...JSON.parse(await this.gateway.cli(`keys create ${name} --budget ${dollars} --json`)), dollars }
  }
}

/** Runs `step` in `count` loops side by side, for as long as `going` says so. */
export function loops(count, going, step) {
  const loop = async (_, index) => {
    while (going()) await step(index)
  }
  return Promise.all(Array.from({ length: count }, loop))
}
