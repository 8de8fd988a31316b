import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { claudeAddLine } from '../../src/admin/import/snippets.ts'
import { withAuthScheme } from '../../src/admin/servers/auth-scheme.ts'
import { readEdit } from '../../src/cli/flags/edit.ts'
import { readDuration, readSize } from '../../src/cli/flags/values.ts'
import { readRules } from '../../src/cli/rules/flags.ts'
import { LIMIT_DEFAULTS, readLimits } from '../../src/cli/rules/limit-flags.ts'
import { TempHome } from '../support/cli.ts'

const scratch = new TempHome()
afterAll(() => scratch.remove())

test.each([
  [{ budget: ['5'] }, { budgets: [{ budget_micro_usd: 5e6, period: 'total' }] }],
  [
    { budget: ['$0.07/week', '0'] },
    {
      budgets: [
        { budget_micro_usd: 70_000, period: 'week' },
        { budget_micro_usd: 0, period: 'total' },
      ],
    },
  ],
  [
    { rate: '60/min', breaker: '.5/min' },
    { rate_per_minute: 60, breaker_micro_usd_per_minute: 500_000 },
  ],
  [{ expires: '2999-01-31' }, { expires_at: '2999-01-31T00:00:00Z' }],
])('limits %j', (args, input) => expect(readLimits(args)).toEqual(input))

test.each([
  ['budget', ['']],
  ['budget', ['5/hour']],
  ['budget', ['1,000']],
  ['budget', ['0.0000001']],
  ['rate', '5/s'],
  ['rate', '0/min'],
  ['breaker', '1/day'],
  ['expires', '30'],
  ['expires', '1constructor'],
])('--%s "%s" is refused', (flag, text) => expect(() => readLimits({ [flag]: text })).toThrow(`--${flag} takes`))

test('durations and sizes', () => {
  expect(['500ms', '1.5m', '2d'].map((text) => readDuration('x', text))).toEqual([500, 90_000, 172_800_000])
  expect(readSize('x', '16MiB')).toBe(2 ** 24)
})

test('a list ignores spaces, and an empty one permits nothing', () => {
  expect(readRules({ tools: '', approve: 'a, b,' })).toEqual({ allowed_tools: [], require_approval_for: ['a', 'b'] })
})

test('a shorthand becomes a rule', () => {
  const { argument_rules } = readRules({ 'arg-in': ['shop/refund.note=a.b=c'], 'arg-else': 'approve' })
  const schema = { properties: { note: { enum: ['a.b=c'] } } }
  expect(argument_rules).toMatchObject([{ tool: 'shop/refund', otherwise: 'approve', schema }])
})

test.each([
  [{ 'arg-max': ['refund.order.amount=5'] }, /one dot/],
  [{ 'arg-max': ['refund.amount'] }, /TOOL.ARG=N/],
  [{ 'arg-max': ['refund.amount='] }, /must be a number/],
  [{ 'arg-else': 'approve' }, /--arg-else/],
  [{ 'arg-rules': [join(scratch.folder, 'missing.json')] }, /ENOENT/],
])('rule flags %j are refused', (args, cause) => expect(() => readRules(args)).toThrow(cause))

test.each(['utf8', 'utf16le'])('a file of rules may be %s with a byte order mark and CRLF', (encoding) => {
  const rules = [{ tool: 'é', schema: { required: ['a'] }, otherwise: 'deny' }]
  const file = join(scratch.folder, 'rules.json')
  writeFileSync(file, `\ufeff${JSON.stringify(rules, null, '\t').replaceAll('\n', '\r\n')}\r\n\r\n`, encoding)
  expect(readRules({ 'arg-rules': [file], 'arg-else': 'approve' }).argument_rules).toEqual(rules)
})

test('an edit says what to change, and not two things at once', () => {
  const edit = (unset?: string, changes = {}) => readEdit({ name: 'a', unset }, LIMIT_DEFAULTS, changes)
  expect(edit('rate', { expires_at: undefined })).toEqual({ id: 'a', rate_per_minute: null })
  expect(() => edit()).toThrow(/what to change/)
  expect(() => edit('rates')).toThrow(/--unset takes/)
  expect(() => edit('rate', { rate_per_minute: 5 })).toThrow(/both/)
})

test('only a bare token gets a scheme', () => {
  expect(['abc', 'Basic abc', 'bearer abc'].map(withAuthScheme)).toEqual(['Bearer abc', 'Basic abc', 'bearer abc'])
})

test.each([
  ['sk-sable_given', 'sk-sable_given'],
  [undefined, 'from-variable'],
])('a shell reads the claude line back as it was meant, with the key %s', (key, sent) => {
  const url = "http://[::1]:8787/it's $HOME&x"
  const script = `claude() { printf '%s\\n' "$@"; }; ${claudeAddLine({ name: 'demo', url, key })}`
  const words = execFileSync('/bin/sh', ['-c', script], { env: { SABLE_API_KEY: 'from-variable' }, encoding: 'utf8' })
  expect(words.split('\n').slice(6, -1)).toEqual(['demo', url, '--header', `Authorization: Bearer ${sent}`])
})
