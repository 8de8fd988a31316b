import { expect, test } from 'vitest'
import { definitionDiff } from '../../src/admin/servers/definition-diff.ts'
import { tool } from '../support/upstream.ts'
import { failure, useApi } from './api.ts'

const api = useApi()

async function changesAfter(...tools: object[]) {
  api.upstream.tools = tools
  await api.ok('POST /v1/mcp-servers/mock/test')
  return (await api.ok('GET /v1/mcp-servers/mock')).changes
}

test('a changed tool shows as a diff, and only the reviewed definition is accepted', async () => {
  await api.addServer({ pin: true, allowed_tools: ['echo', 'add'] })
  const { key } = await api.createKey()
  const [, reviewed] = await changesAfter(tool('echo', 'Second'), tool('add', 'Changed'))
  expect(reviewed.diff).toEqual(['- description: "The echo tool"', '+ description: "Second"'])

  const [, latest] = await changesAfter(tool('echo', 'Third'), tool('add', 'Changed'))
  const accept = (body: object) => api.send('POST /v1/mcp-servers/mock/accept', body)
  expect(await accept({ fingerprints: [reviewed.seen_fp] })).toEqual(failure(409, /no longer/))
  expect(await accept({ tools: ['secret'] })).toEqual(failure(409, /no change/))
  expect(await api.call(key)).toBe('tool_changed')

  expect((await accept({ fingerprints: [latest.seen_fp] })).body).toEqual({ accepted: ['echo'] })
  expect([await api.call(key), await api.call(key, 'add')]).toEqual(['ok', 'tool_changed'])
  expect((await api.changes()).at(-1).details).toEqual({ tools: [{ tool: 'echo', fp: latest.seen_fp }] })
})

test('a tool that joins a pinned allowlist is pinned at once', async () => {
  await api.addServer({ pin: true, allowed_tools: [] })
  await api.ok('PATCH /v1/mcp-servers/mock', { allowed_tools: ['echo'] })
  expect(await changesAfter(tool('echo', 'Changed'))).toMatchObject([{ tool: 'echo' }])
})

test('a changed tool that left the allowlist is not accepted along with the rest', async () => {
  await api.addServer()
  await changesAfter(tool('echo', 'Changed'), tool('add', 'Changed'))
  await api.ok('PATCH /v1/mcp-servers/mock', { allowed_tools: ['add'] })
  expect(await api.ok('POST /v1/mcp-servers/mock/accept')).toEqual({ accepted: ['add'] })
  expect(await api.ok('PATCH /v1/mcp-servers/mock', { allowed_tools: null })).toMatchObject({ changed_tools: ['echo'] })
})

test.each([
  ['{"a":{"b":1,"c":2}}', '{"a":{"c":2,"d.e":{}}}', ['- a.b: 1', '+ a."d.e": {}']],
  ['{"max":9007199254740992}', '{"max":9007199254740993}', ['- max: 9007199254740992', '+ max: 9007199254740993']],
  ['{"text":"a"}', '{"text":"a\u202e"}', ['- text: "a"', '+ text: "a\\u202e"']],
  [null, '{"name":"new"}', ['+ name: "new"']],
])('the diff of %s hides nothing', (accepted, seen, lines) => {
  expect(definitionDiff(accepted, seen)).toEqual(lines)
})
