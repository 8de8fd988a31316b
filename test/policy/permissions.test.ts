import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { knownTool } from '../../src/policy/known-tool.ts'
import { Permissions } from '../../src/policy/permissions.ts'
import { NO_RULES } from '../../src/policy/rules.ts'
import { entryFault, literalEntry, withLiteralEntries } from '../../src/policy/tool-entries.ts'
import { readJson } from '../../src/wire/json.ts'
import { anyArguments, anyRules, anyTool, DEFINITIONS } from '../rules/arbitraries.ts'

const SERVER = { id: 'mcp_1', name: 'demo', tool_prices: {} }
const TOOLS = new Map(DEFINITIONS.map((one) => [one.name, knownTool(one.name, one, one)]))
const layer = (rules: object, more = {}) => ({
  type: 'policy',
  id: 'p',
  label: 'p',
  rules: { ...NO_RULES, ...rules },
  ...more,
})
const under = (rules: object, tools = TOOLS) => new Permissions(SERVER, [layer(rules)], tools)
const verdict = async (permissions, tool: string, args: object = {}) =>
  (await permissions.decideTool(tool, readJson(Buffer.from(JSON.stringify(args))))).verdict

test.each([
  ['read_*', ['read_file', 'read_many']],
  ['*_file', ['read_file', 'write_file', 'move_file']],
  ['r*d*e', ['read_file']],
  ['demo/fetch', ['fetch']],
  ['other/*', []],
  ['READ_*', []],
  ['@read-only', ['read_file', 'read_many', 'fetch']],
  ['demo/@destructive', ['write_file', 'plain']],
  ['@open-world', ['fetch', 'plain']],
])('the allowlist %s', (entry, expected) => {
  const permissions = under({ allowed_tools: [entry] })
  expect([...TOOLS.keys()].filter((tool) => permissions.listsTool(tool))).toEqual(expected)
})

test('a pattern matches as the regular expression does', () => {
  const text = (letters) => fc.string({ unit: fc.constantFrom(...letters), minLength: 1, maxLength: 7 })
  const property = fc.property(text('ab*'), text('ab'), (pattern, name) => {
    const expected = new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name)
    expect(under({ allowed_tools: [pattern] }).listsTool(name)).toBe(expected)
  })
  fc.assert(property, { seed: 1, numRuns: 1000 })
})

test('an entry that was stored before there were patterns still means its own name alone', () => {
  const name = fc.oneof(
    fc.string({ unit: fc.constantFrom(...'a*@\\/'), minLength: 1, maxLength: 4 }),
    fc.constant('@read-only'),
  )
  const property = fc.property(name, fc.oneof(name, anyTool), (stored, other) => {
    const rules = withLiteralEntries({ ...NO_RULES, allowed_tools: [stored], allowed_prompts: [stored] })
    const permissions = new Permissions(SERVER, [layer(rules, { type: 'server' })], TOOLS)
    expect([stored, other].map((tool) => permissions.listsTool(tool))).toEqual([true, other === stored])
    expect([stored, other].map((prompt) => permissions.listsPrompt(prompt))).toEqual([true, other === stored])
    expect(entryFault(literalEntry(stored))).toBeUndefined()
  })
  fc.assert(property, { seed: 2, numRuns: 1000 })
})

describe('classes', () => {
  const [safe, unsafe] = [{ annotations: { readOnlyHint: true, openWorldHint: false } }, {}]
  test.each([
    ['is as accepted', safe, safe, 'allow', 'allow'],
    ['is new, whatever it claims', null, safe, 'deny', 'approve'],
    ['has begun to claim that it is safe', unsafe, safe, 'deny', 'approve'],
    ['has stopped claiming it', safe, unsafe, 'deny', 'approve'],
    ['claims it with a string', { annotations: { readOnlyHint: 'true' } }, safe, 'deny', 'approve'],
  ])('a tool that %s', async (_name, accepted, seen, asReadOnly, asDestructive) => {
    const tools = new Map([['t', knownTool('t', accepted, seen)]])
    expect(await verdict(under({ allowed_tools: ['@read-only'] }, tools), 't')).toBe(asReadOnly)
    expect(await verdict(under({ require_approval_for: ['@destructive'] }, tools), 't')).toBe(asDestructive)
  })
})

test('another case does not get past a guard, even with an allowlist that the agent wrote', async () => {
  expect(await verdict(under({ denied_tools: ['write_*'] }), 'WRITE_file')).toBe('deny')
  expect(await verdict(under({ denied_tools: ['fetch'], allowed_tools: ['*'] }), 'Fetch')).toBe('deny')
  const both = (author) => [
    layer({ require_approval_for: ['fetch'] }),
    layer({ allowed_tools: ['fetch', 'Fetch'] }, { author }),
  ]
  expect(await verdict(new Permissions(SERVER, both('agent')), 'Fetch')).toBe('deny')
  expect(await verdict(new Permissions(SERVER, both(undefined)), 'Fetch')).toBe('allow')
})

test.each([
  ['read_file', { path: '/a/x' }, 'allow'],
  ['read_file', { path: '/b' }, 'allow'],
  ['read_file', { path: '/a/../etc' }, 'deny'],
  ['read_file', { PATH: '/etc', path: '/a' }, 'deny'],
  ['read_file', { path: 7 }, 'deny'],
  ['read_file', {}, 'deny'],
  ['read_many', { paths: ['/a/x', '/b/y'] }, 'allow'],
  ['read_many', { paths: ['/a/x', '/etc'] }, 'deny'],
  ['move_file', { source: '/a/x', destination: '/b/x' }, 'allow'],
  ['move_file', { source: '/a/x', destination: 'x' }, 'deny'],
  ['write_file', { path: '/a/x', content: '/etc/passwd' }, 'allow'],
  ['plain', { edits: [{ filePath: '/etc' }] }, 'deny'],
  ['plain', { source: '/etc' }, 'deny'],
  ['plain', { files: { '/a/x': 'text', '/etc/x': 'text' } }, 'deny'],
  ['plain', { files: { '/a/my_file': 'text' } }, 'allow'],
  ['plain', { source: 'en', json_path: '$.a', max_files: 5 }, 'allow'],
  ['fetch', { url: 'FILE:///etc/passwd' }, 'deny'],
  ['fetch', { url: 'https://example.org/a' }, 'allow'],
])('with paths under /a or /b, %s %j gets %s', async (tool, args, expected) => {
  expect(await verdict(under({ paths_under: ['/a', '/b'] }), tool, args)).toBe(expected)
})

test('no schema that a server can send stops its tool from being known', () => {
  const key = fc.constantFrom('properties', 'items', 'anyOf', '$defs', 'type', 'format', 'description', 'path')
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, 'array', 1, true),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(key, tie('value')),
    ),
  }))
  const property = fc.property(value, value, (inputSchema, annotations) => {
    expect(knownTool('t', { inputSchema, annotations }, { inputSchema }).possibleClasses).toContain('@destructive')
  })
  fc.assert(property, { seed: 3, numRuns: 300 })
})

test('adding a deny, a guard or a layer never permits more', async () => {
  const ORDER = ['deny', 'approve', 'allow']
  const verdicts = new Set()
  const property = fc.asyncProperty(anyRules, anyRules, anyTool, anyArguments, async (rules, more, tool, args) => {
    const guards = ['denied_tools', 'require_approval_for', 'argument_rules'].map((name) => [
      name,
      [...rules[name], ...more[name]],
    ])
    const before = await verdict(under(rules), tool, args)
    verdicts.add(before)
    for (const stricter of [
      under({ ...rules, ...Object.fromEntries(guards) }),
      new Permissions(SERVER, [layer(rules), layer(more)], TOOLS),
    ]) {
      expect(ORDER.indexOf(await verdict(stricter, tool, args))).toBeLessThanOrEqual(ORDER.indexOf(before))
      if (stricter.listsTool(tool)) expect(under(rules).listsTool(tool)).toBe(true)
    }
  })
  await fc.assert(property, { seed: 4, numRuns: 400 })
  expect(verdicts).toEqual(new Set(ORDER))
})
