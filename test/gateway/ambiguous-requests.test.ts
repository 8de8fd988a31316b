import { gzipSync } from 'node:zlib'
import { describe, expect, test } from 'vitest'
import { callOf, rawStatus, startGateway } from './fixture.ts'

const envelope = (members: string) => `{"jsonrpc":"2.0","id":1,${members}}`
const call = (params: string) => envelope(`"method":"tools/call","params":{${params}}`)
const withArguments = (json: string) => call(`"name":"echo","arguments":${json}`)
const ECHO = withArguments('{}')
const nested = (depth: number) => `${'['.repeat(depth)}${']'.repeat(depth)}`
const withBytes = (...bytes: number[]) =>
  Buffer.from(withArguments(`{"a":"${String.fromCharCode(...bytes)}"}`), 'latin1')

const BLOCKED = { event: 'mcp_request_blocked' }

describe('a body with more than one reading is refused', () => {
  test.each([
    ['a repeated name', call('"name":"echo","name":"secret"'), 'repeated'],
    ['a key repeated under an escape', call('"name":"echo","n\\u0061me":"secret"'), 'repeated'],
    ['a key repeated deep in the arguments', withArguments('{"a":[{"b":1,"b":2}]}'), 'repeated'],
    ['a repeated method', envelope('"method":"ping","method":"tools/call"'), 'repeated'],
    ['METHOD alone', envelope('"METHOD":"tools/call","params":{"name":"secret"}'), '"method" only in case'],
    ['Name beside name', call('"name":"echo","Name":"secret"'), '"name" only in case'],
    ['params with a long s', envelope('"method":"tools/call","paramſ":{"name":"secret"}'), '"params" only in case'],
    ['task with a Kelvin sign', call('"name":"echo","tas\u212a":{}'), '"task" only in case'],
    ['Arguments', call('"name":"echo","Arguments":{}'), '"arguments" only in case'],
    ['Sable_Run_Id', call('"name":"echo","_meta":{"Sable_Run_Id":"r"}'), 'only in case'],
    ['URI', envelope('"method":"resources/read","params":{"uri":"a:b","URI":"a:c"}'), '"uri" only in case'],
    [
      'Name in a ref',
      envelope('"method":"completion/complete","params":{"ref":{"type":"ref/prompt","name":"a","Name":"b"}}'),
      '"name" only in case',
    ],
    ['a method in another case', envelope('"method":"Tools/Call","params":{"name":"secret"}'), 'only in case'],
    ['a batch', `[${ECHO},${call('"name":"secret"')}]`, 'batches'],
    ['an empty batch', '[]', 'batches'],
    ['a second message', `${ECHO}\n${call('"name":"secret"')}`, 'more data'],
    ['a byte that is not UTF-8', withBytes(0xff), 'UTF-8'],
    ['an overlong encoding', withBytes(0xc0, 0xaf), 'UTF-8'],
    ['an encoded surrogate', withBytes(0xed, 0xa0, 0x80), 'UTF-8'],
    ['UTF-16', Buffer.from(ECHO, 'utf16le'), 'malformed'],
    ['a comment', withArguments('{/* */}'), 'malformed'],
    ['no body', '', 'malformed'],
    ['nesting past the limit', withArguments(`{"a":${nested(254)}}`), '256 deep'],
    ['a call with no id', '{"jsonrpc":"2.0","method":"tools/call","params":{"name":"echo"}}', 'needs an id'],
    ['a call with a null id', ECHO.replace('"id":1', '"id":null'), '"id" must be'],
    ['a notification with an id', envelope('"method":"notifications/initialized"'), 'no id'],
    ['a request that is also a response', envelope('"method":"ping","result":{}'), 'both'],
    ['a space after the method', envelope('"method":"tools/call ","params":{"name":"echo"}'), 'white space'],
    ['a NUL in the method', envelope('"method":"tools/call\\u0000","params":{"name":"echo"}'), 'control'],
    ['a line break after the tool', call('"name":"echo\\n"'), 'white space'],
    ['a no-break space after the tool', call('"name":"echo\u00a0"'), 'white space'],
    ['a tool that is a list', call('"name":["echo"]'), 'must be a string'],
    ['a tool name of 257 bytes', call(`"name":"${'é'.repeat(128)}x"`), '256 bytes'],
    ['a run id of 257 bytes', call(`"name":"echo","_meta":{"sable_run_id":"${'r'.repeat(257)}"}`), '256 bytes'],
    ['arguments as a string', withArguments('"{}"'), '"arguments" must be an object'],
    ['params by position', envelope('"method":"tools/call","params":["secret"]'), '"params" must be an object'],
  ])('%s', async (_name, body, cause) => {
    const { agent, expectBlocked } = await startGateway()
    const answer = await agent.send(body, { headers: { 'mcp-protocol-version': '2025-11-25' } })
    expect(answer).toMatchObject({ status: 400, code: 'invalid_request' })
    expect(answer.json.error.message).toContain(cause)
    await expectBlocked({ ...BLOCKED, code: 'invalid_request', key_id: agent.id })
  })
})

describe('HTTP that could be read another way is refused', () => {
  test.each([
    ['another charset', ECHO, { 'content-type': 'application/json; charset=utf-7' }],
    ['two charsets', ECHO, { 'content-type': 'application/json; charset=utf-8; charset=utf-16' }],
    ['a form', ECHO, { 'content-type': 'application/x-www-form-urlencoded' }],
    ['no content type', Buffer.from(ECHO), { 'content-type': undefined }],
    ['a content encoding', gzipSync(ECHO), { 'content-encoding': 'gzip' }],
  ])('%s', async (_name, body, headers) => {
    const { agent, expectBlocked } = await startGateway()
    expect(await agent.send(body, { headers })).toMatchObject({ status: 415, code: 'unsupported_media_type' })
    await expectBlocked(BLOCKED)
  })

  test.each([
    ['a body on GET', { method: 'GET' }, 400],
    ['a body on DELETE', { method: 'DELETE' }, 400],
    ['PUT', { method: 'PUT' }, 405],
    ['OPTIONS', { method: 'OPTIONS' }, 405],
    ['HEAD', { method: 'HEAD', body: '' }, 405],
    ['an upgrade to WebSocket', { method: 'GET', body: '', lines: ['connection: upgrade', 'upgrade: websocket'] }, 400],
    ['an upgrade with a body', { lines: ['connection: upgrade', 'upgrade: h2c, websocket'] }, 400],
    ['a sub-path', { suffix: '/messages' }, 400],
    ['a path that climbs', { suffix: '/../demo' }, 400],
    ['two trailing slashes', { suffix: '//' }, 400],
    ['two keys', { lines: ['Authorization: Bearer other'] }, 400],
    ['two sessions', { lines: ['mcp-session-id: a', 'Mcp-Session-Id: b'] }, 400],
    ['two content types', { lines: ['content-type: application/json; charset=utf-16'] }, 400],
  ])('%s', async (_name, request, status) => {
    const { agent, expectBlocked } = await startGateway()
    expect(await rawStatus(agent, { body: ECHO, ...request })).toBe(status)
    await expectBlocked(BLOCKED)
  })

  test('a request over 10 MiB, with or without a declared length', async () => {
    const { agent, upstream } = await startGateway()
    const body = withArguments(`{"a":"${'x'.repeat(10 * 2 ** 20)}"}`)
    expect(await agent.send(body)).toMatchObject({ status: 413, code: 'request_too_large' })
    const chunked = { method: 'POST', headers: agent.headers, body: new Blob([body]).stream(), duplex: 'half' }
    expect((await fetch(agent.url, chunked)).status).toBe(413)
    expect(upstream.seen).toEqual([])
  })

  test.each(['/', '?name=echo', '/?a=/b'])('a forbidden call to the URL followed by %s is decided', async (suffix) => {
    const { agent, expectBlocked } = await startGateway({ server: { allowed_tools: ['echo'] } })
    expect(await rawStatus(agent, { suffix, body: call('"name":"secret"') })).toBe(403)
    await expectBlocked({ event: 'mcp_tool_blocked', tool: 'secret' })
  })

  test.each([
    ['Host', { host: 'rebound.example' }],
    ['Origin', { origin: 'https://page.example' }],
  ])('a foreign %s', async (_name, headers) => {
    const { agent, upstream } = await startGateway()
    Object.assign(agent.headers, headers)
    expect(await rawStatus(agent, { body: ECHO })).toBe(403)
    expect(upstream.seen).toEqual([])
  })
})

describe('ordinary input reaches the server byte for byte', () => {
  test.each([
    ['numbers beyond a double', withArguments('{"a":1e999,"b":-0.0,"c":9223372036854775807}')],
    ['arguments that differ only in case', withArguments('{"http_proxy":"a","HTTP_PROXY":"b"}')],
    ['arguments named like the envelope', withArguments('{"Name":1,"METHOD":2,"_meta":{"sable_run_id":"mine"}}')],
    ['__proto__', withArguments('{"__proto__":{"a":1},"constructor":2}')],
    ['any script', call('"name":"翻訳","arguments":{"ключ":"مرحبا 👩‍👧"}')],
    ['a tool named __proto__', call('"name":"__proto__"')],
    ['a lone surrogate', withArguments('{"a":"\\ud800"}')],
    ['escapes in the method', ECHO.replace('tools/call', 'tools\\/c\\u0061ll')],
    ['indentation and CRLF', `\r\n${JSON.stringify(JSON.parse(ECHO), null, '\t').replaceAll('\n', '\r\n')}\r\n`],
    ['null arguments and _meta', call('"name":"echo","arguments":null,"_meta":null')],
    ['an id of 0', ECHO.replace('"id":1', '"id":0')],
    ['an empty id', ECHO.replace('"id":1', '"id":""')],
    ['nesting at the limit', withArguments(`{"a":${nested(253)}}`)],
    ['9 MiB', withArguments(`{"a":"${'x'.repeat(9 * 2 ** 20)}"}`)],
  ])('%s', async (_name, body) => {
    const { agent, upstream } = await startGateway()
    expect(await agent.send(body)).toMatchObject({ status: 200, receipt: { status: 'ok', cost_micro_usd: 100 } })
    expect(upstream.seen.map((seen) => seen.body === body)).toEqual([true])
  })

  test.each([
    ['a charset of UTF-8', { 'content-type': 'Application/JSON; charset="UTF-8"' }],
    ['an encoding of identity', { 'content-encoding': 'identity' }],
    ["a reverse proxy's standing Connection header, with no Upgrade", { connection: 'upgrade' }],
  ])('%s', async (_name, headers) => {
    const { agent, upstream } = await startGateway()
    Object.assign(agent.headers, headers)
    expect(await rawStatus(agent, { body: ECHO })).toBe(200)
    expect(upstream.seen).toMatchObject([{ body: ECHO }])
  })

  test('a body that arrives a byte at a time', async () => {
    const { agent, upstream } = await startGateway()
    const body = JSON.stringify({ jsonrpc: '2.0', ...callOf(1, 'echo', { arguments: { a: '0123456789'.repeat(99) } }) })
    const bytes = ReadableStream.from([...body].map((character) => Buffer.from(character)))
    await fetch(agent.url, { method: 'POST', headers: agent.headers, body: bytes, duplex: 'half' })
    expect(upstream.seen).toMatchObject([{ body }])
  })
})
