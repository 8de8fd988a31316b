import { expect, test } from 'vitest'
import { tool } from '../support/upstream.ts'
import { OWN_TOOLS, startSite } from './site.ts'

async function startSearching() {
  const site = await startSite()
  const mock = await site.addMock(
    'files',
    [],
    { denied_tools: ['delete_file'], argument_rules: [{ tool: 'write_file', schema: { required: ['path'] } }] },
    (it) => {
      it.tools = ['read_file', 'write_file', 'delete_file', 'list_directory'].map((name) => tool(name))
    },
  )
  return { ...site, mock, caller: site.callerOf(site.key, '/search') }
}

test("the listing has the gateway's tools alone, and warns of the one that can call any", async () => {
  const { caller } = await startSearching()
  const { text, json } = await caller.request('tools/list')
  expect(json.result.tools.map(({ name }) => name)).toEqual(['sable_search_tools', 'sable_call_tool', ...OWN_TOOLS])
  expect(json.result.tools[1].annotations).toMatchObject({ destructiveHint: true, openWorldHint: true })
  expect(text.length).toBeLessThan(4000)
})

test("a search is free, and gives whole definitions of the key's own tools", async () => {
  const { caller, records, mock } = await startSearching()
  const search = async (args: object) => (await caller.call('sable_search_tools', args)).json.result
  const { structuredContent, content } = await search({ query: 'save a document', limit: 1 })
  expect(structuredContent).toEqual({ tools: [{ ...tool('write_file'), name: 'files__write_file' }] })
  expect(JSON.parse(content[0].text)).toEqual(structuredContent)
  expect((await search({ query: 'delete' })).structuredContent.tools).toEqual([])
  for (const bad of [{}, { query: 'file', limit: 0 }]) expect((await search(bad)).isError).toBe(true)
  expect([mock.seen, await records('mcp_call')]).toEqual([[], []])
})

test('a call through sable_call_tool has the rules and the receipt of the real tool', async () => {
  const { caller, mock } = await startSearching()
  const call = (name: string, args?: unknown) => caller.call('sable_call_tool', { name, arguments: args })
  const [wrapped, direct] = [
    await call('files__write_file', { path: 'a' }),
    await caller.call('files__write_file', { path: 'a' }),
  ]
  expect(wrapped.receipt).toMatchObject({ tool: 'write_file', status: 'ok', actions: direct.receipt.actions })
  for (const name of ['files__write_file', 'files__delete_file', 'sable_call_tool'])
    expect((await call(name)).code).toBe('policy_denied')
  expect((await call('files__read_file', 'text')).json.result.isError).toBe(true)
  expect(mock.calls().map(({ message }) => message.params)).toEqual(
    Array(2).fill({ name: 'write_file', arguments: { path: 'a' } }),
  )
})
