import fc from 'fast-check'
import { expect, test } from 'vitest'
import { search } from '../../src/gateway/search/search.ts'
import { ToolIndex } from '../../src/gateway/search/tool-index.ts'
import { readJson } from '../../src/wire/json.ts'
import { tool } from '../support/upstream.ts'

function found(tools, query: string, mayUse = (_tool) => true) {
  const index = new ToolIndex(
    'demo',
    tools.map((it) => ({ name: it.name, definition: readJson(Buffer.from(JSON.stringify(it))) })),
  )
  return search([{ index, permitted: tools.map(mayUse) }], query, 5).map(({ position }) => tools[position].name)
}

const zone = { type: 'array', items: { properties: { zone: { description: 'A postcode', enum: ['overseas'] } } } }
const TOOLS = [
  tool('listPullRequests', 'Gives those of a project.'),
  tool('delete_directory', 'It cannot be undone.'),
  tool('get', 'Anything'),
  tool('get_get', 'Get, get, get'),
  { ...tool('ship'), inputSchema: { properties: { stops: zone } } },
  tool('zh', '查询城市的天气预报'),
  tool('ja', 'カレンダーに予定を追加します'),
  tool('ko', '파일을 삭제합니다'),
  tool('ru', 'Отправляет сообщение пользователю'),
  tool('th', 'ค้นหาร้านอาหารใกล้เคียง'),
  tool('ar', 'يعرض الفواتير'),
  tool('fr', 'Crée un événement'),
]

test.each([
  ['pull request', 'listPullRequests'],
  ['remove a folder', 'delete_directory'],
  ['get', 'get'],
  ['demo__get', 'get'],
  ['postcodes', 'ship'],
  ['overseas', 'ship'],
  ['北京天气', 'zh'],
  ['予定の追加', 'ja'],
  ['파일 삭제', 'ko'],
  ['отправить сообщения', 'ru'],
  ['ร้านอาหาร', 'th'],
  ['فواتير', 'ar'],
  ['EVENEMENT', 'fr'],
])('"%s" finds %s first', (query, name) => {
  expect(found(TOOLS, query)[0]).toBe(name)
})

test('a query that matches nothing finds nothing', () => {
  expect([found(TOOLS, 'zzzz'), found(TOOLS, ' ')]).toEqual([[], []])
})

test('tools that a key may not use change neither the results nor their order', () => {
  const words = fc.array(fc.constantFrom('read', 'get', 'file', 'folder', 'directory', 'payroll', 'payrolls'))
  const text = words.map((list) => list.join(' '))
  const tools = fc.array(fc.record({ description: text, isPermitted: fc.boolean() }), { maxLength: 20 })
  const property = fc.property(tools, text, (unnamed, query) => {
    const all = unnamed.map((fields, index) => ({ name: `t${index}`, ...fields }))
    const mayUse = ({ isPermitted }) => isPermitted
    expect(found(all, query, mayUse)).toEqual(found(all.filter(mayUse), query))
  })
  fc.assert(property, { seed: 15, numRuns: 200 })
})
