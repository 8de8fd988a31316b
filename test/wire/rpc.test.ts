import { expect, test } from 'vitest'
import { readJson } from '../../src/wire/json.ts'
import { encodeHeaderValue, headerValueMatches } from '../../src/wire/mcp.ts'
import { errorText, idKey, readMessage } from '../../src/wire/rpc.ts'

const read = (members: string) => readMessage(Buffer.from(`{"jsonrpc":"2.0",${members}}`))

test.each([
  ['"id":1,"method":"ping"', '1', 'ping'],
  ['"method":"notifications/initialized","params":null', undefined, 'notifications/initialized'],
  ['"id":"a","result":{},"extra":1', '"a"', 'result'],
  ['"id":1,"result":{},"error":null', '1', 'result'],
  ['"id":null,"error":{"code":1}', 'null', 'error'],
  ['"error":{"code":1}', undefined, 'error'],
])('%s is read', (members, id, kind) => {
  const message = read(members)
  expect([message.id?.text(), message.method ?? message.member]).toEqual([id, kind])
})

test.each([
  ['"id":1', 'exactly one'],
  ['"id":1,"result":{},"error":{}', 'exactly one'],
  ['"id":1,"result":[]', '"result" must be an object'],
  ['"id":1,"error":"no"', '"error" must be an object'],
  ['"id":{},"result":{}', '"id" must be'],
  ['"id":true,"method":"ping"', '"id" must be'],
  ['"id":1,"method":""', '"method" must be'],
  ['"id":1,"method":null,"result":{}', '"method" must be'],
  ['"id":1,"method":"ping","error":{}', 'both'],
  ['"id":1,"result":{},"reſult":{}', '"result" only in case'],
  ['"ıd":1,"method":"ping"', '"id" only in case'],
])('%s is refused', (members, cause) => {
  expect(() => read(members)).toThrow(cause)
})

test.each(['null', '"2.0"', '{}', '{"jsonrpc":2.0,"method":"ping"}', '{"jsonrpc":"1.0","method":"ping"}'])(
  '%s is not JSON-RPC 2.0',
  (text) => expect(() => readMessage(Buffer.from(text))).toThrow('not a JSON-RPC 2.0 object'),
)

test.each([
  ['1', '1.0', true],
  ['9007199254740993', '9007199254740992', true],
  ['"a"', '"\\u0061"', true],
  ['1', '"1"', false],
  ['1', '2', false],
])('a peer may take the ids %s and %s for the same: %s', (one, other, isSame) => {
  const [first, second] = [one, other].map((id) => idKey(readJson(Buffer.from(id))))
  expect(first === second).toBe(isSame)
})

test('an error keeps its message as text', () => {
  const message = 'The tool "a\\"},\n" is not permitted.'
  expect(JSON.parse(errorText('7', 1, message, '{}'))).toEqual({
    jsonrpc: '2.0',
    id: 7,
    error: { code: 1, message, data: {} },
  })
})

test.each([
  ['plain name', 'plain name'],
  [' padded', '=?base64?IHBhZGRlZA==?='],
  ['é\n', '=?base64?w6kK?='],
  ['=?base64?YQ==?=', '=?base64?PT9iYXNlNjQ/WVE9PT89?='],
])('%j travels in a header as %s', (text, header) => {
  expect(encodeHeaderValue(text)).toBe(header)
  expect([text, `${text}x`].map((body) => headerValueMatches(header, body))).toEqual([true, false])
})
