import { describe, expect, test } from 'vitest'
import { compileArgumentSchema } from '../../src/policy/argument-schema.ts'
import { Problem } from '../../src/problem.ts'
import { readJson } from '../../src/wire/json.ts'

const judge = (schema, args) => compileArgumentSchema(schema)(readJson(Buffer.from(args)))
const on = (property) => ({ properties: { a: property } })

describe('missing arguments and wrong types', () => {
  test.each([
    [on({ maximum: 5 }), '{"a":5,"other":1}', 'pass'],
    [on({ maximum: 5 }), '{"a":6}', 'fail'],
    [on({ maximum: 5 }), '{}', 'fail'],
    [on({ maximum: 5 }), 'null', 'fail'],
    [on({ maximum: 5 }), '{"a":"6"}', 'fail'],
    [on({ maximum: 5 }), '{"a":[6]}', 'fail'],
    [on({ maximum: 5 }), '{"a":null}', 'fail'],
    [on({ maximum: 5 }), '[6]', 'ambiguous'],
    [on({ maximum: 5, type: ['number', 'null'] }), '{"a":null}', 'pass'],
    [{ ...on({ maximum: 5 }), required: [] }, '{}', 'pass'],
    [{ ...on({ maximum: 5 }), required: [] }, '{"a":6}', 'fail'],
    [on({ pattern: '^x' }), '{"a":["y"]}', 'fail'],
    [on(on({ const: 1 })), '{"a":{}}', 'fail'],
    [on(on({ const: 1 })), '{"a":"text"}', 'fail'],
    [on(true), '{}', 'pass'],
    [on(false), '{}', 'pass'],
    [on(false), '{"a":1}', 'fail'],
    [{ not: on({ const: 'prod' }) }, '{}', 'fail'],
    [{ not: on({ const: 'prod' }) }, '{"a":"test"}', 'pass'],
    [on({ not: { pattern: 'secret' } }), '{"a":["secret"]}', 'fail'],
    [{ ...on({ $ref: '#/$defs/small' }), $defs: { small: { maximum: 5 } } }, '{"a":"6"}', 'fail'],
    [{ ...on({ $ref: '#/$defs/small' }), $defs: { small: { maximum: 5 } } }, '{"a":4}', 'pass'],
    [{ $schema: 'http://json-schema.org/draft-07/schema#', ...on({ type: 'string' }) }, '{"a":""}', 'pass'],
  ])('%j on %s: %s', (schema, args, outcome) => {
    expect(judge(schema, args).outcome).toBe(outcome)
  })

  test('absent arguments are an empty object', () => {
    expect(compileArgumentSchema(on({ const: 1 }))(undefined).outcome).toBe('fail')
    expect(compileArgumentSchema(on(false))(undefined).outcome).toBe('pass')
  })
})

describe('numbers', () => {
  test.each([
    [{ maximum: 100 }, '100.000', 'pass'],
    [{ maximum: 100 }, '1e2', 'pass'],
    [{ maximum: 100 }, '100.00000000000000000001', 'fail'],
    [{ maximum: 100 }, '0.10000000000000001', 'pass'],
    [{ maximum: 100 }, '1e999', 'fail'],
    [{ maximum: 100 }, '-1e999', 'pass'],
    [{ exclusiveMaximum: 100 }, '99.99999999999999999999', 'fail'],
    [{ minimum: 0 }, '-1e-999', 'fail'],
    [{ minimum: 0 }, '-0', 'pass'],
    [{ minimum: 0 }, '1e999', 'pass'],
    [{ minimum: 0, type: 'integer' }, '9007199254740993', 'pass'],
    [{ type: 'integer' }, '9007199254740993.5', 'fail'],
    [{ type: 'integer' }, '1.00000000000000000001', 'fail'],
    [{ type: 'integer' }, '1.0', 'pass'],
    [{ maximum: 9007199254740991 }, '9007199254740993', 'fail'],
    [{ enum: [1, 2] }, '1.00000000000000000001', 'fail'],
    [{ not: { const: 1 } }, '1.00000000000000000001', 'fail'],
    [{ multipleOf: 2 }, '9007199254740993', 'fail'],
    [{ multipleOf: 3 }, '1e20', 'fail'],
    [{ multipleOf: 0.01 }, '19.99', 'pass'],
    [{ multipleOf: 0.01 }, '19.991', 'fail'],
    [{ items: { maximum: 1 } }, '[0,1.00000000000000000001]', 'fail'],
  ])('%j on %s: %s', (property, number, outcome) => {
    expect(judge(on(property), `{"a":${number},"unchecked":1e999}`).outcome).toBe(outcome)
  })
})

describe('names', () => {
  const path = { properties: { paths: { const: 'x' } } }
  const proto = JSON.parse('{"properties":{"__proto__":{"maximum":1}},"additionalProperties":false}')

  test.each([
    [path, '{"paths":"x","PATHS":"y"}', 'ambiguous'],
    [path, '{"pathſ":"x"}', 'ambiguous'],
    [path, '{"paths":"wrong","Paths":"y"}', 'ambiguous'],
    [path, '{"paths":"x","env":{"PATHS":"y"},"http_proxy":1,"HTTP_PROXY":1}', 'pass'],
    [on({ items: path }), '{"a":[{"paths":"x"},{"paths":"x","Paths":"y"}]}', 'ambiguous'],
    [{ anyOf: [true, path] }, '{"PATHS":"y"}', 'ambiguous'],
    [{ additionalProperties: path }, '{"any":{"paths":"x","PATHS":"y"}}', 'ambiguous'],
    [{ not: { required: ['force'] } }, '{"Force":true}', 'ambiguous'],
    [{ propertyNames: { not: { enum: ['force'] } } }, '{"Force":true}', 'ambiguous'],
    [{ properties: { n: { maximum: 1 }, ...path.properties } }, '{"n":1.000000000000000000001,"Paths":1}', 'ambiguous'],
    [{ properties: { a: { const: 1 }, A: { const: 2 } } }, '{"a":1,"A":2}', 'pass'],
    [proto, '{"__proto__":1}', 'pass'],
    [proto, '{"__proto__":2}', 'fail'],
    [proto, '{}', 'fail'],
    [on({ const: 1 }), '{"__proto__":{"a":1}}', 'fail'],
    [{ required: ['constructor'] }, '{}', 'fail'],
    [JSON.parse('{"dependentRequired":{"__proto__":["b"]}}'), '{"__proto__":1}', 'fail'],
    [JSON.parse('{"dependentSchemas":{"__proto__":{"required":["b"]}}}'), '{"__proto__":1}', 'fail'],
    [on({ enum: ['x', null] }), '{"a":{"valueOf":1,"toString":1}}', 'fail'],
  ])('%j on %s: %s', (schema, args, outcome) => {
    expect(judge(schema, args).outcome).toBe(outcome)
  })
})

describe('work is bounded', () => {
  test('a pattern that would backtrack for ever is answered', () => {
    const args = JSON.stringify({ a: `${'a'.repeat(50_000)}!` })
    expect(judge(on({ pattern: '^(a+)+$' }), args).reason).toBe('the argument "a" must match pattern "^(a+)+$"')
  })

  test('two patterns in one schema stay distinct', () => {
    const schema = { properties: { a: { pattern: '^a$' }, b: { pattern: '^b$' } } }
    expect(judge(schema, '{"a":"a","b":"b"}').outcome).toBe('pass')
    expect(judge(schema, '{"a":"a","b":"b\\n"}').outcome).toBe('fail')
  })

  test('text past the budget fails, even under not, and the next call has a fresh budget', () => {
    const check = compileArgumentSchema(on({ not: { pattern: 'a.{500}c' } }))
    expect(check(readJson(Buffer.from(`{"a":"${'b'.repeat(50_000)}"}`))).reason).toMatch(/too long/)
    expect(check(readJson(Buffer.from('{"a":"b"}'))).outcome).toBe('pass')
  })

  test('uniqueItems takes many objects, and ignores the order of keys', () => {
    const items = Array.from({ length: 100_000 }, (_, n) => ({ n, valueOf: 1 }))
    expect(judge(on({ uniqueItems: true }), JSON.stringify({ a: items })).outcome).toBe('pass')
    expect(judge(on({ uniqueItems: true }), '{"a":[{"x":1,"y":2},{"y":2,"x":1.0}]}').outcome).toBe('fail')
    expect(judge(on({ uniqueItems: true }), '{"a":[1,"1",[1],null,"null"]}').outcome).toBe('pass')
  })

  test('too many values are refused outright, since some went unexamined', () => {
    const args = JSON.stringify({ a: Array(300_000).fill(0) })
    expect(judge(on({ contains: { const: 1 } }), args)).toEqual({
      outcome: 'ambiguous',
      reason: 'the arguments hold too many values for a rule to check',
    })
  })
})

test.each([
  [on({ maximum: 5 }), '{"a":77}', 'the argument "a" must be <= 5'],
  [on({ maximum: 5 }), '{"MARK":1}', "the arguments must have required property 'a'"],
  [on({ enum: ['x', 'y'] }), '{"a":"MARK"}', 'the argument "a" must be one of "x", "y"'],
  [on({ items: on({ const: 1 }) }), '{"a":[{"a":"MARK"}]}', 'the argument "a[].a" must be 1'],
  [on({ uniqueItems: true }), '{"a":["MARK","MARK"]}', 'the argument "a" must not repeat an item'],
  [on({ multipleOf: 5 }), '{"a":77}', 'the argument "a" must be a multiple of 5'],
  [on({ pattern: '^v', errorMessage: 'must be a version' }), '{"a":"MARK"}', 'the argument "a" must be a version'],
  [on({ anyOf: [{ const: 1 }, { const: 2 }] }), '{"a":"MARK"}', 'the argument "a" must match a schema in anyOf'],
  [{ additionalProperties: false }, '{"MARK":1}', 'the argument "(any other)" must be left out'],
  [{ patternProperties: { '^M': { type: 'string' } } }, '{"MARK":1}', 'the argument "/^M/" must be string'],
  [{ propertyNames: { maxLength: 1 } }, '{"MARK":1}', 'the arguments must have only names that the rule permits'],
  [{ required: ['mark'] }, '{"MARK":1}', 'a key in the arguments differs from "mark" only by case'],
])("the reason for %j holds nothing of the caller's %s", (schema, args, reason) => {
  expect(judge(schema, args).reason).toBe(reason)
})

const doubling = Object.fromEntries(
  Array.from({ length: 30 }, (_, n) => [n, n === 29 || { allOf: Array(2).fill({ $ref: `#/$defs/${n + 1}` }) }]),
)

test.each([
  [on({ maximun: 5 }), /"maximun" is misspelt/],
  [on({ format: 'email' }), /"format" is misspelt or not supported/],
  [{ $async: true }, /"\$async"/],
  [on({ maximum: '5' }), /properties\/a\/maximum must be number/],
  [on({ type: 'text' }), /properties\/a\/type/],
  [on({ pattern: '^(?!x)' }), /not RE2/],
  [on({ pattern: '(a)\\1' }), /not RE2/],
  [on({ $ref: 'https://example.com/schema.json' }), /not of the form/],
  [{ $ref: '#/$defs/a', $defs: { a: { items: { $ref: '#/$defs/a' } } } }, /recursive/],
  [{ $ref: '#/$defs/0', $defs: doubling }, /more than 1000 subschemas/],
  [on({ enum: [2 ** 53] }), /may have been rounded/],
  [on({ const: { b: 1 } }), /cannot hold an object/],
  [{ if: on({ const: 1 }) }, /"if" without "then"/],
])('the schema %j is refused', (schema, message) => {
  expect(() => compileArgumentSchema(schema)).toThrow(Problem)
  expect(() => compileArgumentSchema(schema)).toThrow(message)
})
