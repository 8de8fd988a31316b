import { createHash, createPrivateKey, createPublicKey, sign } from 'node:crypto'
import { nodeCrypto } from '../../src/receipts/node-crypto.ts'
import { nativeCrypto, portableCrypto } from '../../src/receipts/portable-crypto.ts'
import { FIRST_PREV } from '../../src/receipts/record.ts'
import { verifyReceipts } from '../../src/receipts/verify/verify.ts'
import { canonicalText } from '../../src/wire/canonical.ts'

export const CRYPTOS = Object.entries({ node: nodeCrypto, portable: portableCrypto })

/** Verifying a file also takes the asynchronous Ed25519 of a browser. */
export const FILE_CRYPTOS = [...CRYPTOS, ['web', await nativeCrypto()] as const]

export const sha256 = (text: string) => createHash('sha256').update(text).digest('hex')

function keyFromSeed(seedHex: string) {
  const pkcs8 = Buffer.from(`302e020100300506032b657004220420${seedHex}`, 'hex')
  const privateKey = createPrivateKey({ key: pkcs8, format: 'der', type: 'pkcs8' })
  const signer = createPublicKey(privateKey).export({ format: 'jwk' }).x
  return {
    signer,
    sign(fields) {
      const body = { ...fields, signer, signature: undefined }
      return { ...body, signature: sign(null, Buffer.from(canonicalText(body)), privateKey).toString('base64url') }
    },
  }
}

export const [KEY, OTHER_KEY] = ['01', '02'].map((byte) => keyFromSeed(byte.repeat(32)))

export const hashOf = (record) => sha256(canonicalText({ ...record, signature: undefined }))

export const RESULT = { content: [{ type: 'text', text: 'The sum is 42 ✓ "}' }] }

export function call(args: unknown = { a: 40, b: 2 }, answer: unknown = RESULT, status = 'ok') {
  const args_fp = sha256(`get-sum|${canonicalText(args)}`)
  const calls = [{ tool: 'get-sum', args_fp, args_len: Buffer.byteLength(canonicalText(args)) }]
  return {
    kind: 'mcp_call',
    request_id: 'mcp_example',
    server_id: 'mcp_demo',
    key_id: 'key_agent',
    tool: 'get-sum',
    unit: 'calls',
    quantity: 1,
    status,
    is_error: status !== 'ok',
    latency_ms: 7,
    cost_micro_usd: 100,
    actions: { count: 1, root: sha256(args_fp), calls },
    result_fp: answer && sha256(canonicalText(answer)),
    result_len: answer ? Buffer.byteLength(canonicalText(answer)) : 0,
    policy: { id: null, sha256: sha256('{}') },
  }
}

const STAMP = { node_id: 'gateway', created_at: '2027-01-02T10:31:02.120Z' }

/** Signs the bodies as the records that follow `earlier`, and returns the whole chain. */
export function chain(bodies, key = KEY, earlier = []) {
  const records = [...earlier]
  for (const body of bodies) {
    const last = records.at(-1)
    records.push(
      key.sign({ v: 1, ...STAMP, ...body, seq: (last?.seq ?? 0) + 1, prev: last ? hashOf(last) : FIRST_PREV }),
    )
  }
  return records
}

export const jsonLines = (values) => values.map((value) => `${canonicalText(value)}\n`).join('')

/** The records after a header that is honest about them. */
export function exportOf(records, filter = null, key = KEY, more = {}) {
  const range = { first_seq: records[0]?.seq ?? null, last_seq: records.at(-1)?.seq ?? null }
  const digest = sha256(jsonLines(records))
  return [key.sign({ kind: 'export', ...STAMP, count: records.length, ...range, filter, digest, ...more }), ...records]
}

export function verify(
  content: string | Uint8Array,
  { chunkSize = 700, canReopen = true, ...options }: Record<string, unknown> = {},
) {
  const bytes = Buffer.from(content)
  async function* open() {
    for (let at = 0; at < bytes.length; at += chunkSize) yield bytes.subarray(at, at + chunkSize)
  }
  return verifyReceipts({ open, canReopen }, { crypto: nodeCrypto, trusted: [KEY.signer], ...options })
}
