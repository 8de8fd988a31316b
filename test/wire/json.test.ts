import { isUtf8 } from 'node:buffer'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { JsonError, type JsonNode, readJson } from '../../src/wire/json.ts'
import { bytesOf, json, longStringText, SEEDED, textOf, wideKeys } from './json-arbitraries.ts'

const read = (text: string) => readJson(bytesOf(text))

function faultOf(bytes: Uint8Array) {
  try {
    readJson(bytes)
    return undefined
  } catch (error) {
    if (error instanceof JsonError) return error
    throw error
  }
}

function rebuild(node: JsonNode): unknown {
  if (node.type === 'array') return node.items().map(rebuild)
  if (node.type === 'object') return Object.fromEntries(node.keys().map((key) => [key, rebuild(node.get(key))]))
  return node.value()
}

test.each([
  ...['', ' ', '{', '[1,]', '[,1]', '{"a":1,}', '{"a"}', '{"a" 1}', '{a:1}', '[1}', '{"a":1]', '[1 2]', "'a'"],
  ...['-', '+1', '.5', '1.', '1e', '1e+', '[01]', 'NaN', 'tru', 'True', '\ufeff{}', '[\u00a01]', '[\v1]', '/**/1'],
  ...['"a', '"\n"', '"\0"', '"\\x41"', '"\\u12"', '"\\u12g4"', '"\\', '"\\é"'],
])('%j is malformed', (text) => {
  expect(faultOf(bytesOf(text))?.reason).toBe('syntax')
})

test.each([
  ['{"a":1,"a":1}', 'duplicate_key', 7],
  ['{"a":1,"b":2,"\\u0061":3}', 'duplicate_key', 13],
  ['[{"x":{"":1,"":2}}]', 'duplicate_key', 12],
  ['{"😀":1,"\\ud83d\\uDE00":2}', 'duplicate_key', 10],
  ['{"/":1,"\\/":2}', 'duplicate_key', 7],
  ['{}{}', 'trailing_data', 2],
  ['1 \0', 'trailing_data', 2],
  ['['.repeat(257), 'too_deep', 256],
])('%s is refused as %s', (text, reason, offset) => {
  expect(faultOf(bytesOf(text))).toMatchObject({ reason, offset })
})

test('a message names the place and quotes nothing', () => {
  expect(faultOf(bytesOf('{"secret":1,"secret":2}'))?.message).toBe('a key is repeated at byte 12')
})

test.each([
  '1e999',
  '"\\ud800"',
  '{"http_proxy":1,"HTTP_PROXY":2}',
  '{"__proto__":{"a":1},"constructor":2}',
  '"\ufeffa"',
  `${'['.repeat(256)}${']'.repeat(256)}`,
])('%s is ordinary input', (text) => {
  expect(rebuild(read(text))).toEqual(JSON.parse(text))
})

test('a node knows its place, and is empty when asked as another type', () => {
  const root = read(' {"id": 9007199254740993, "n\\u0061me": "é", "list": [true, null]} ')
  expect([root.type, root.start, root.end]).toEqual(['object', 1, 66])
  expect(root.get('id')?.text()).toBe('9007199254740993')
  expect(textOf(root.get('name').bytes())).toBe('"é"')
  expect(root.entries().map(([key, node]) => `${key} ${node.type}`)).toEqual(['id number', 'name string', 'list array'])
  const list = root.get('list')
  expect(list.items().map((item) => item.type)).toEqual(['boolean', 'null'])
  expect([list.get('0'), list.string(), root.get('toString')]).toEqual([undefined, undefined, undefined])
  expect([list.keys(), list.entries(), root.items()]).toEqual([[], [], []])
})

test('a remembered key order does not hide a repeat in an object of the same outline', () => {
  expect(faultOf(bytesOf('[{"ab":1,"aa":2},{"ab":1,"ab":2}]'))?.reason).toBe('duplicate_key')
})

test('a repeat is found among 200,000 keys', () => {
  const members = Array.from({ length: 200_000 }, (_, index) => `"key${(index * 7919) % 200_000}":0`).join()
  expect(read(`{${members}}`).get('key199999')?.value()).toBe(0)
  expect(faultOf(bytesOf(`{${members},"k\\u0065y77":0}`))).toMatchObject({ offset: members.length + 2 })
})

test('every byte is judged alike at every place in a long string', () => {
  for (let place = 1100; place < 1108; place++) {
    for (let byte = 0; byte < 256; byte++) {
      const bytes = bytesOf(`"${'x'.repeat(1200)}"`).with(place, byte)
      expect(faultOf(bytes) === undefined).toBe(byte >= 0x20 && byte < 0x80 && byte !== 0x22 && byte !== 0x5c)
    }
  }
})

test('nodes outlive later reads, whatever their size', () => {
  const lists = [1, 100, 5000, 400_000, ...Array(500).keys()].map((length) => [...Array(length).keys()])
  const nodes = lists.map((list) => read(JSON.stringify(list)))
  expect(nodes.map((node) => node.items().at(-1)?.value())).toEqual(lists.map((list) => list.at(-1)))
})

test('valid JSON reads as JSON.parse reads it', () => {
  fc.assert(
    fc.property(json.value, (text) => {
      expect(rebuild(read(text))).toEqual(JSON.parse(text))
    }),
    SEEDED,
  )
})

test('keys are repeats exactly when JSON.parse merges them', () => {
  fc.assert(
    fc.property(wideKeys, (keys) => {
      const text = `{${keys.map((key) => `${key}:0`)}}`
      const merged = Object.keys(JSON.parse(text)).length < keys.length
      expect(faultOf(bytesOf(text))?.reason).toBe(merged ? 'duplicate_key' : undefined)
    }),
    SEEDED,
  )
})

test('damaged JSON is refused exactly when JSON.parse or UTF-8 refuses it', () => {
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(...bytesOf('{}[],:"\\-.e0 u')))
  const damage = fc.tuple(fc.nat(), fc.nat(2), fc.array(byte, { maxLength: 2 }))
  fc.assert(
    fc.property(fc.oneof(json.value, longStringText), damage, (text, [place, removed, inserted]) => {
      const bytes = Buffer.from([...bytesOf(text)].toSpliced(place % bytesOf(text).length, removed, ...inserted))
      const fault = faultOf(bytes)
      fc.pre(fault?.reason !== 'duplicate_key')
      if (!isUtf8(bytes)) expect(fault).toBeDefined()
      else if (fault) expect(() => JSON.parse(bytes.toString())).toThrow()
      else expect(rebuild(readJson(bytes))).toEqual(JSON.parse(bytes.toString()))
    }),
    { ...SEEDED, numRuns: 3000 },
  )
})

test.each([0, 2000])('UTF-8 is judged as the platform judges it, %i bytes into a string', (offset) => {
  const edges = [0x41, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xff]
  const bytes = bytesOf(`"${'a'.repeat(offset)}....${'a'.repeat(8)}"`)
  const disagreements = []
  for (const lead of [
    0x80, 0xbf, 0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xec, 0xed, 0xee, 0xef, 0xf0, 0xf1, 0xf4, 0xf5, 0xff,
  ]) {
    for (const rest of edges.flatMap((a) => edges.flatMap((b) => edges.map((c) => [a, b, c])))) {
      bytes.set([lead, ...rest], offset + 1)
      if (faultOf(bytes)?.reason !== (isUtf8(bytes) ? undefined : 'invalid_utf8')) disagreements.push([lead, ...rest])
    }
  }
  expect(disagreements).toEqual([])
})
