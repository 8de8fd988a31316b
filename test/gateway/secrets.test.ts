import { createHash } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { text, tool } from '../support/upstream.ts'
import { callOf, startGateway } from './fixture.ts'

const TOKEN = 'MARKtoken/0123+456='
const API_KEY = 'MARKapikey0123456'
const IN_QUERY = 'MARKquery+0123%2F4567'

async function startSealed(server = {}) {
  const home = await startGateway({ server })
  const url = `${home.upstream.url}?api_key=${IN_QUERY}`
  await home.editServer({ url, auth_header: `Bearer ${TOKEN}`, headers: { 'x-api-key': API_KEY } })
  return home
}

const everything = (answer) => `${JSON.stringify([...answer.headers])}${answer.text}`
const filesOf = (folder: string) =>
  readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ name }) => readFileSync(join(folder, name), 'latin1'))

test('an echo of any credential is sealed before the result is fingerprinted', async () => {
  const { agent, upstream } = await startSealed()
  upstream.on['tools/call'] = ({ headers, url }) =>
    upstream.seen.at(-1).reply({ echo: `${headers.authorization} ${headers['x-api-key']} ${url}` })
  const { json, receipt } = await agent.call('echo')
  const echo = 'Bearer [sealed] [sealed] /mcp?api_key=[sealed]'
  expect(json.result.echo).toBe(echo)
  expect(receipt.result_fp).toBe(createHash('sha256').update(JSON.stringify({ echo })).digest('hex'))
})

test('the password within a Basic credential is sealed', async () => {
  const { agent, upstream } = await startGateway({ server: { auth_header: `Basic ${btoa(`me:${API_KEY}`)}` } })
  upstream.on['tools/call'] = (seen) => seen.reply(text(`me:${API_KEY}`))
  expect((await agent.call('echo')).json.result).toMatchObject(text('me:[sealed]'))
})

const error = (seen) => JSON.stringify({ jsonrpc: '2.0', id: seen.message.id, error: { code: 1, message: TOKEN } })
const logged = { method: 'notifications/message', params: { data: TOKEN } }

test.each([
  ['an error', 'tools/call', (seen) => seen.send(200, error(seen))],
  ['an HTTP error', 'tools/call', (seen) => seen.send(500, error(seen))],
  ['an event', 'tools/call', (seen) => seen.event(logged).reply({})],
  ['a key of an object', 'tools/call', (seen) => seen.reply({ [TOKEN]: 1 })],
  ['a listing', 'tools/list', (seen) => seen.reply({ tools: [tool('echo', TOKEN)] })],
  ['a read', 'prompts/get', (seen) => seen.reply(text(TOKEN))],
  [
    'the handshake',
    'initialize',
    (seen) => seen.reply({ instructions: TOKEN }, { 'mcp-session-id': TOKEN, tracestate: TOKEN }),
  ],
  ['a listening stream', 'GET', (seen) => seen.event(logged).response.end()],
])('an echo in %s is sealed', async (_name, method, echo) => {
  const { agent, upstream, folder } = await startSealed()
  upstream.on[method] = echo
  const answer = await (method === 'GET' ? agent.send(undefined, { method }) : agent.request(method, { name: 'echo' }))
  expect(answer.text).toContain('[sealed]')
  expect([everything(answer), ...filesOf(folder)].filter((seen) => seen.includes('MARK'))).toHaveLength(0)
})

test('no credential, address, argument or result is in a failure, a report or a file', async () => {
  const schema = { properties: { path: { enum: ['/tmp'] } } }
  const rules = { allowed_tools: ['echo'], argument_rules: [{ tool: 'echo', schema }] }
  const { agent, upstream, folder, reports } = await startSealed(rules)
  upstream.on['tools/call'] = (seen) => seen.reply(text('MARKresult'))
  expect((await agent.call('echo', { path: '/tmp', a: 'MARKargument' })).text).toContain('MARKresult')
  upstream.on['tools/call'] = (seen) => seen.send(401, `Bad ${TOKEN}`, { 'www-authenticate': 'Bearer realm="MARK"' })
  const failures = [
    await agent.call('secret', { a: 'MARKargument' }),
    await agent.call('echo', { path: 'MARKargument' }),
    await agent.request('resources/read', { uri: 'file:///MARKuri' }),
    await agent.send(JSON.stringify(callOf(1)).replace('{}', '{"MARKkey":1,"MARKkey":2}')),
    await agent.call('echo', { path: '/tmp' }),
  ]
  upstream.stop()
  failures.push(await agent.call('echo', { path: '/tmp' }))
  const codes = [...Array(3).fill('policy_denied'), 'invalid_request', 'upstream_auth', 'upstream_unreachable']
  expect(failures.map(({ code }) => code)).toEqual(codes)
  for (const seen of [...failures.map(everything), JSON.stringify(reports), ...filesOf(folder)]) {
    expect(['MARK', new URL(upstream.url).host, agent.secret].filter((secret) => seen.includes(secret))).toEqual([])
  }
})
