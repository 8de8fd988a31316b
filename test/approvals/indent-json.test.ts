import fc from 'fast-check'
import { expect, test } from 'vitest'
import { indentJson } from '../../src/wire/indent-json.ts'

test('lays JSON out as JSON.stringify does', () => {
  const layout = fc.property(
    fc.jsonValue({ maxDepth: 6, stringUnit: fc.constantFrom(...'"\\{}[],:a \n') }),
    (value) => {
      expect(indentJson(JSON.stringify(value))).toBe(JSON.stringify(value, null, 2))
    },
  )
  fc.assert(layout, { seed: 5, numRuns: 500 })
})

test('keeps numbers as written', () => {
  expect(indentJson('[9007199254740993,1e999]')).toBe('[\n  9007199254740993,\n  1e999\n]')
})

test('deep nesting loses nothing and does not multiply the text', () => {
  const deep = `${'['.repeat(250)}${'1,'.repeat(1000)}{"a":1}${']'.repeat(250)}`
  expect(indentJson(deep).replace(/\s/g, '')).toBe(deep)
  expect(indentJson(deep).length).toBeLessThan(deep.length + 200)
})
