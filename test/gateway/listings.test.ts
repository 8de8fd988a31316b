import { describe, expect, test } from 'vitest'
import { tool } from '../support/upstream.ts'
import { MODERN_META, modern, progress, startGateway } from './fixture.ts'

const names = ({ json }) => json.result.tools.map(({ name }) => name)

/** Serves pages by cursor. The first page is under `start`. */
const paged = (pages) => (seen) => {
  const [toolNames, nextCursor] = pages[seen.message.params?.cursor ?? 'start']
  seen.reply({ tools: toolNames.map((name) => tool(name)), nextCursor })
}

async function walk(agent) {
  const pages = []
  let cursor: string | undefined
  do {
    const answer = await agent.send({ id: 'mine', method: 'tools/list', params: { cursor } })
    expect(answer.json.id).toBe('mine')
    expect(pages.push(names(answer))).toBeLessThan(10)
    cursor = answer.json.result.nextCursor
  } while (cursor !== undefined)
  return pages
}

test.each([
  [null, null, ['echo', 'add', 'secret']],
  [[], null, []],
  [['echo', 'add'], null, ['echo', 'add']],
  [['echo', 'add'], ['add', 'secret'], ['add']],
  [null, ['demo/echo', 'other/add'], ['echo']],
])('a server allowing %j and a key allowing %j list and call %j', async (onServer, onKey, permitted) => {
  const { agent, upstream } = await startGateway({ server: { allowed_tools: onServer }, key: { allowed_tools: onKey } })
  expect(names(await agent.request('tools/list'))).toEqual(permitted)
  for (const name of ['echo', 'add', 'secret']) await agent.call(name)
  expect(upstream.calls().map(({ message }) => message.params.name)).toEqual(permitted)
})

test.each([
  ['prompts/list', 'prompts', { name: 'greet' }, { name: 'other' }],
  ['resources/list', 'resources', { uri: 'file:///docs/a' }, { uri: 'file:///etc/passwd' }],
  ['resources/templates/list', 'resourceTemplates', { uriTemplate: 'file:///docs/{a}' }, { uriTemplate: 'db://{a}' }],
])('%s shows only what is permitted', async (method, member, shown, hidden) => {
  const server = { allowed_prompts: ['greet'], allowed_resources: ['file:///docs/*'] }
  const { agent, upstream } = await startGateway({ server })
  upstream.on[method] = (seen) => seen.reply({ [member]: [hidden, shown, 'stray', {}, hidden] })
  expect((await agent.request(method)).json.result).toEqual({ [member]: [shown] })
})

test('a permitted definition keeps its bytes, also at the end of a stream', async () => {
  const { agent, upstream } = await startGateway({ server: { allowed_tools: ['echo'] } })
  const echo = '{"name":"echo", "inputSchema":{"maximum":9223372036854775807}}'
  upstream.on['tools/list'] = (seen) => seen.event(progress(1)).reply(`{"tools":[{"name":"secret"},${echo}]}`)
  expect((await agent.request('tools/list')).text).toContain(`"result":{"tools":[${echo}]}`)
})

describe('pages', () => {
  test.each([
    ['an emptied page is skipped', { start: [['a'], '2'], 2: [['x'], '3'], 3: [['b', 'y']] }, [['a'], ['b']]],
    ['an emptied first page is skipped', { start: [['x'], ''], '': [['a']] }, [['a']]],
    ['a cursor that repeats ends the walk', { start: [['a'], '2'], 2: [['b'], '2'] }, [['a'], ['b']]],
    ['a circle ends it', { start: [['a'], '2'], 2: [['x'], '3'], 3: [['b'], '2'] }, [['a'], ['b']]],
    ['a circle of emptied pages ends it', { start: [['x'], '2'], 2: [['y'], '3'], 3: [['z'], '2'] }, [[]]],
  ])('%s, each time', async (_name, pages, expected) => {
    const { agent, upstream } = await startGateway({ server: { allowed_tools: ['a', 'b'] } })
    upstream.on['tools/list'] = paged(pages)
    expect(await walk(agent)).toEqual(expected)
    expect(await walk(agent)).toEqual(expected)
  })

  test('skipping ahead speaks the era of the request', async () => {
    const { agent, upstream } = await startGateway({ server: { allowed_tools: ['a'] } })
    upstream.on['tools/list'] = paged({ start: [['x'], '2'], 2: [['a']] })
    expect(names(await agent.send(...modern('tools/list')))).toEqual(['a'])
    expect(upstream.seen[1]).toMatchObject({
      headers: { 'mcp-method': 'tools/list', 'mcp-protocol-version': '2026-07-28' },
      message: { params: { cursor: '2', _meta: MODERN_META } },
    })
  })

  test('endless emptied pages are followed only so far', async () => {
    const { agent, upstream } = await startGateway({ server: { allowed_tools: [] } })
    upstream.on['tools/list'] = (seen) => seen.reply({ tools: [], nextCursor: String(upstream.seen.length) })
    expect((await agent.request('tools/list')).json.result).toEqual({ tools: [], nextCursor: '200' })
  })
})

test.each([
  ['a second list in another case', '{"tools":[],"Tools":[{"name":"secret"}]}'],
  ['a repeated list', '{"tools":[],"tools":[{"name":"secret"}]}'],
  ['a second name in another case', '{"tools":[{"name":"echo","NAME":"secret"}]}'],
  ['an object for a list', '{"tools":{"0":{"name":"secret"}}}'],
])('a listing with %s is not passed', async (_name, result) => {
  const { agent, upstream } = await startGateway({ server: { allowed_tools: ['echo'] } })
  upstream.on['tools/list'] = (seen) => seen.reply(result)
  const answer = await agent.request('tools/list')
  expect(answer).toMatchObject({ status: 502, code: 'upstream_unusable' })
  expect(answer.text).not.toContain('secret')
})

test.each([
  ['server/discover', {}],
  ['tools/list', {}],
  ['resources/read', { uri: 'a:b' }],
])('%s is for no cache', async (method, params) => {
  const { agent, upstream } = await startGateway()
  upstream.on[method] = (seen) => seen.reply({ tools: [], cacheScope: 'public', ttlMs: 60_000 })
  expect((await agent.send(...modern(method, params))).json.result).toEqual({
    tools: [],
    cacheScope: 'private',
    ttlMs: 0,
  })
})
