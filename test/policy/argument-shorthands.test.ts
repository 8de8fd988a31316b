import { posix, win32 } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { compileArgumentSchema } from '../../src/policy/argument-schema.ts'
import { boundSchema, oneOfSchema, underFolderSchema } from '../../src/policy/argument-shorthands.ts'
import { readJson } from '../../src/wire/json.ts'

function judging(schema) {
  const check = compileArgumentSchema(JSON.parse(JSON.stringify(schema)))
  return (value) => check(readJson(Buffer.from(JSON.stringify({ a: value }))))
}
const passes = (schema, value) => judging(schema)(value).outcome === 'pass'

test.each([
  ['main', true],
  ['5', true],
  [5, true],
  [true, true],
  ['007', true],
  [7, false],
  ['MAIN', false],
  [['main'], false],
  [undefined, false],
])('one of main, 5, true and 007: %j passes: %s', (value, expected) => {
  expect(passes(oneOfSchema('a', ['main', '5', 'true', '007']), value)).toBe(expected)
})

test.each([
  [{ min: 0, max: 10 }, 0, true],
  [{ min: 0, max: 10 }, 10, true],
  [{ min: 0 }, -0.1, false],
  [{ max: 10 }, 10.1, false],
  [{ max: 10 }, '1', false],
  [{ max: 10 }, undefined, false],
])('within %j: %j passes: %s', (bounds, value, expected) => {
  expect(passes(boundSchema('a', bounds), value)).toBe(expected)
})

test.each([
  ['/data', '/data'],
  ['/data/', '/data/a b/..notes/é.txt'],
  ['/data', ['/data/a', '/data/./b']],
  ['/', '/etc/hosts'],
  ['/a.b (1)', '/a.b (1)/c'],
  ['C:\\data', 'C:\\data\\a.txt'],
  ['C:\\data', 'c:/data/console.txt'],
  ['C:\\', 'C:\\a'],
])('under %s: %j passes', (folder, value) => {
  expect(passes(underFolderSchema('a', folder), value)).toBe(true)
})

test.each([
  ['/data', '/data-evil/a'],
  ['/data', '/data/../etc/passwd'],
  ['/data', '/data/..'],
  ['/data', '/data/.. '],
  ['/data', '/data/..\\etc'],
  ['/data', '/data/%2e%2e/etc'],
  ['/data', '/data/..\0/a'],
  ['/data', '/etc\n/data/a'],
  ['/data', '/data\n'],
  ['/data', 'data/a'],
  ['/data', '/DATA/a'],
  ['/data', ['/data/a', '/etc']],
  ['/data', ['/data/../a']],
  ['/data', [['/etc']]],
  ['/data', []],
  ['/data', { path: '/data/a' }],
  ['/data', undefined],
  ['/', ''],
  ['/a.b', '/axb/c'],
  ['C:\\data', 'C:\\data\\..\\Windows'],
  ['C:\\data', 'C:\\data/.. /Windows'],
  ['C:\\data', 'C:\\data-evil'],
  ['C:\\data', 'D:\\data\\a'],
  ['C:\\data', 'C:data\\a'],
  ['C:\\data', 'C:\\data\\a.txt:stream'],
  ['C:\\data', 'C:\\data\\Com1.txt'],
])('under %s: %j fails', (folder, value) => {
  expect(passes(underFolderSchema('a', folder), value)).toBe(false)
})

test('a path outside the folder is told where it has to be', () => {
  expect(judging(underFolderSchema('a', '/data'))(['/etc']).reason).toBe(
    'the argument "a[]" must be an absolute path under /data, without ".."',
  )
})

test.each([
  ['/data', posix],
  ['C:\\data', win32],
])('whatever passes under %s resolves under it', (folder, paths) => {
  const judge = judging(underFolderSchema('a', folder))
  const piece = fc.constantFrom('..', '.', '/', '/', '/', '\\', ' ', 'a')
  const property = fc.property(fc.array(piece, { maxLength: 8 }), (pieces) => {
    const path = folder + pieces.join('')
    fc.pre(judge(path).outcome === 'pass')
    expect(paths.relative(folder, path).split(paths.sep)[0]).not.toBe('..')
  })
  fc.assert(property, { seed: 1, numRuns: 1000 })
})

test.each([
  [() => underFolderSchema('a', 'data'), /absolute path/],
  [() => underFolderSchema('a', '/data/../etc'), /absolute path/],
  [() => boundSchema('a', { max: Number.NaN }), /must be a number/],
  [() => oneOfSchema('a', []), /at least one value/],
])('%s is refused', (make, message) => {
  expect(make).toThrow(message)
})
