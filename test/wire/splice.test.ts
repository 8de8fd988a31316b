import fc from 'fast-check'
import { expect, test } from 'vitest'
import { type JsonNode, readJson } from '../../src/wire/json.ts'
import {
  applyEdits,
  type Edit,
  editedParts,
  keepItems,
  removeMembers,
  replaceValue,
  setMember,
} from '../../src/wire/splice.ts'
import { bytesOf, json, SEEDED, textOf } from './json-arbitraries.ts'

function edited(text: string, edit: (root: JsonNode) => Edit[]) {
  const root = readJson(bytesOf(text))
  return textOf(applyEdits(root.source, edit(root)))
}

test.each<[string, (root: JsonNode) => Edit[], string]>([
  ['{"id": 9007199254740993}', (root) => [setMember(root, 'a"', '1')], '{"id": 9007199254740993,"a\\"":1}'],
  ['{ "\\u0061" : 1.10 }', (root) => [setMember(root, 'a', '"é"')], '{ "\\u0061" : "é" }'],
  ['{ }', (root) => [setMember(root, 'a', '1'), setMember(root, 'b', '2')], '{ "a":1,"b":2}'],
  ['{"a":1}', (root) => [setMember(root, 'b', '2'), ...removeMembers(root, ['a'])], '{"b":2}'],
  ['{"a":{}}', (root) => [setMember(root, 'c', '3'), setMember(root.get('a'), 'b', '2')], '{"a":{"b":2},"c":3}'],
  ['{"a":1, "b":2, "c":3}', (root) => removeMembers(root, ['a', 'c', 'absent']), '{"b":2}'],
  ['[1, 2, 3, 4]', (root) => keepItems(root, (item) => item.text() !== '3'), '[1, 2, 4]'],
  ['[ 1, 2 ]', (root) => keepItems(root, () => false), '[  ]'],
  [' 1 ', (root) => [replaceValue(root, bytesOf('[]'))], ' [] '],
])('editing %s (%#)', (text, edit, expected) => {
  expect(edited(text, edit)).toBe(expected)
})

test('untouched bytes are not copied', () => {
  const root = readJson(new Uint8Array(bytesOf('{"a":1}')))
  expect(applyEdits(root.source, [])).toBe(root.source)
  const [head] = editedParts(root.source, [setMember(root, 'b', '2')])
  expect((head as Uint8Array).buffer).toBe(root.source.buffer)
})

test('edits that cannot give JSON are refused', () => {
  expect(() => edited('{"a":1}', (root) => [setMember(root, 'a', '2'), ...removeMembers(root, ['a'])])).toThrow(
    'overlap',
  )
  expect(() => edited('[]', (root) => [setMember(root, 'a', '2')])).toThrow('Only an object')
})

const choices = fc.array(fc.nat(2), { minLength: 6, maxLength: 6 })

test('members removed, replaced and appended together give what JSON.parse would', () => {
  fc.assert(
    fc.property(
      json.object,
      choices,
      fc.subarray(['first new', 'second new']),
      json.value,
      (text, fates, added, value) => {
        const expected = JSON.parse(text)
        const [removed, replaced] = [0, 1].map((fate) => Object.keys(expected).filter((_, at) => fates[at] === fate))
        const result = edited(text, (root) => [
          ...[...added, ...replaced].map((key) => setMember(root, key, value)),
          ...removeMembers(root, removed),
        ])
        for (const key of removed) delete expected[key]
        for (const key of [...added, ...replaced]) expected[key] = JSON.parse(value)
        expect(readJson(bytesOf(result)).value()).toEqual(expected)
      },
    ),
    SEEDED,
  )
})

test('kept items keep their very bytes', () => {
  const itemsOf = (text: string) =>
    readJson(bytesOf(text))
      .items()
      .map((item) => item.text())
  fc.assert(
    fc.property(json.array, choices, (text, fates) => {
      let index = 0
      const result = edited(text, (root) => keepItems(root, () => fates[index++] > 0))
      expect(JSON.parse(result)).toEqual(JSON.parse(text).filter((_, at) => fates[at] > 0))
      expect(itemsOf(result)).toEqual(itemsOf(text).filter((_, at) => fates[at] > 0))
    }),
    SEEDED,
  )
})
