import { describe, expect, test } from 'vitest'
import { verifyReceipt } from '../../src/receipts/verify/verify.ts'
import { canonicalText } from '../../src/wire/canonical.ts'
import { readJson } from '../../src/wire/json.ts'
import { CRYPTOS, call, chain, exportOf, jsonLines, KEY, OTHER_KEY, RESULT, verify } from './signed-records.ts'

const ERROR = { code: -32602, message: 'Bad input' }
const records = chain([call(), call({ é: 1 }, ERROR, 'upstream_error'), call({}, null, 'error'), call()])
const [receipt, errorReceipt, unansweredReceipt] = records
const whole = exportOf(records)

const indented = (value) => `${JSON.stringify(value, null, 2)}\n`
const withResult = (result, sable_receipt) => ({
  jsonrpc: '2.0',
  id: 1,
  result: { ...result, _meta: { sable_receipt } },
})
const withError = (error, sable_receipt) => ({ jsonrpc: '2.0', id: 1, error: { ...error, data: { sable_receipt } } })
const response = withResult(RESULT, receipt)
const progress = { jsonrpc: '2.0', method: 'notifications/progress' }
const events = (answer) =>
  `id: 0\ndata:\n\n: hi\n\ndata: ${jsonLines([progress])}\nevent: message\ndata: ${jsonLines([answer])}`

const INPUTS = {
  'a receipt': [indented(receipt), { count: 1, completeness: 'unproven' }],
  'a shown receipt': [indented({ receipt, rules: {} }), { count: 1 }],
  'a receipt under its name': [indented({ sable_receipt: receipt }), { count: 1 }],
  'a list': [indented({ data: records }), { count: 4 }],
  'an array': [JSON.stringify(records), { count: 4 }],
  'a response': [indented(response), { answers_checked: 1 }],
  'a bare result': [indented(response.result), { answers_checked: 1 }],
  "an upstream's error": [indented(withError(ERROR, errorReceipt)), { answers_checked: 1 }],
  "the gateway's error": [indented(withError(ERROR, unansweredReceipt)), { answers_checked: 0 }],
  'an event stream': [events(response), { count: 1, answers_checked: 1 }],
  'an export': [jsonLines(whole), { count: 4, completeness: 'complete' }],
  'an export after jq .': [whole.map(indented).join(''), { completeness: 'complete' }],
  'an export after jq -s': [indented(whole), { completeness: 'complete' }],
}

const RESAVINGS = [
  (text) => text,
  (text) => `\n\n${text}\n\n`,
  (text) => text.trimEnd(),
  (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`,
  (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
]

test.each(Object.entries(INPUTS))('%s verifies however it was saved and chunked', async (_, [text, facts]) => {
  for (const resave of RESAVINGS) {
    for (const chunkSize of [1, 7, 65_536]) {
      expect(await verify(resave(text), { chunkSize })).toMatchObject({ outcome: 'intact', ...facts })
    }
  }
})

const line = canonicalText(receipt)

test.each([
  ...['', ' \n', '[]', '{"data":[]}', 'hello', '\x1b[2J', jsonLines([progress])].map((text) => [text, 'no receipt']),
  ['{}', 'holds no signed receipt'],
  ['{"jsonrpc":"2.0","id":1,"result":{}}', 'holds no signed receipt'],
  [`${line}\n17`, 'Line 2 holds something other than a receipt'],
  [`${line}\n${line.slice(0, 99)}`, 'cut off: the value on line 2'],
  [`${line.slice(0, 5)}\n${line}`, 'Line 1 is damaged'],
  [`[${line}`, 'cut off'],
  [`\nx${line.slice(1)}\n${line}`, 'Line 2 is damaged'],
  [`\n{"cost_micro_usd":0,${line.slice(1)}`, 'line 2 is damaged: a key is repeated'],
  [`{"data":[\n${line},\n${line.replace('"ok"', '"error"')}]}`, 'Record 1 on line 3 was altered'],
  [events(withResult({ content: [] }, receipt)), 'The result on line 9 was altered'],
  [indented(withError({ ...ERROR, code: 1 }, errorReceipt)), 'The error on line 1 was altered'],
  [indented(withResult(RESULT, unansweredReceipt)), 'The result on line 1 was altered'],
  [indented(withResult(ERROR, errorReceipt)), 'The result on line 1 was altered'],
  [indented({ receipt, rules: { allowed_tools: [] } }), 'The rules on line 1 were altered'],
  [indented({ ...response, error: ERROR }), 'both a result and an error'],
])('input %# is broken', async (text, words) => {
  expect(await verify(text)).toMatchObject({ outcome: 'broken', message: expect.stringContaining(words) })
})

test('arguments pick out the records that were for them', async () => {
  const withArgs = (args: string | Buffer) => verify(jsonLines(whole), { args: Buffer.from(args) })
  expect(await withArgs('{ "b": 2.0, "a": 40 }\n')).toMatchObject({
    outcome: 'intact',
    args_matches: { count: 2, seqs: [1, 4] },
    message: expect.stringContaining('the arguments match records 1, 4'),
  })
  expect((await withArgs(Buffer.from('\ufeff{"é":1}', 'utf16le'))).args_matches.seqs).toEqual([2])
  expect(await withArgs('{"a":41}')).toMatchObject({ outcome: 'broken', message: 'The arguments match no record.' })
  expect((await withArgs('{"a":')).message).toContain('The arguments cannot be read')
})

test('progress counts up to the size of the input', async () => {
  const seen = []
  await verify(line, { chunkSize: 500, onProgress: (bytes) => seen.push(bytes) })
  expect(seen).toEqual([500, line.length])
})

/** Other texts that a lax verifier takes for the same signature. */
function respellings(signature: string) {
  const raw = Buffer.from(signature, 'base64url')
  const order = 2n ** 252n + 27742317777372353535851937790883648493n
  const scalar = BigInt(`0x${Buffer.from(raw.subarray(32)).reverse().toString('hex')}`) + order
  raw.set(Buffer.from(scalar.toString(16).padStart(64, '0'), 'hex').reverse(), 32)
  const spareBits = signature.slice(0, -1) + String.fromCharCode(signature.charCodeAt(85) + 1)
  return [`${signature}==`, `${signature}\n`, spareBits, raw.toString('base64url')]
}

describe.each(CRYPTOS)('one receipt, with %s crypto', (_, crypto) => {
  const check = (value) => verifyReceipt(crypto, readJson(Buffer.from(indented(value))), [KEY.signer])

  test('is valid as signed', () => {
    expect(check(receipt)).toEqual({ valid: true })
    expect(check({ sable_receipt: receipt })).toEqual({ valid: true })
  })

  test.each([
    [{ ...receipt, tool: 'other' }, 'altered'],
    ...respellings(receipt.signature).map((signature) => [{ ...receipt, signature }, 'altered']),
    [OTHER_KEY.sign(receipt), "not one of this gateway's keys"],
    [whole[0], 'not a signed receipt'],
    [null, 'not a signed receipt'],
  ])('is refused in form %#', (value, words) => {
    expect(check(value)).toEqual({ valid: false, reason: expect.stringContaining(words) })
  })

  test.each(['', 'not a key', `${'_'.repeat(42)}8`])('with the signer %j is broken', async (signer) => {
    expect((await verify(indented({ ...receipt, signer }), { crypto })).outcome).toBe('broken')
  })
})
