import fc from 'fast-check'
import { expect, test } from 'vitest'
import { meterFault, readMeters } from '../../src/policy/metering.ts'
import { readJson } from '../../src/wire/json.ts'

const read = (result: string, usd_per_unit = '0.0002', path = 'result.units') =>
  readMeters([{ path, usd_per_unit }], readJson(Buffer.from(result)))[0]

test.each([
  ['1500', '0.0002', 300_000],
  ['0', '1', 0],
  ['1', '0.00000015', 1],
  ['0.07', '100', 7_000_000],
  ['1.5E3', '.5', 750_000_000],
  ['1e-999', '1', 1],
])('%s units at $%s cost %i micro-USD', (units, price, cost) => {
  expect(read(`{"units":${units}}`, price)).toMatchObject({ cost_micro_usd: cost, quantity: Number(units) })
})

test.each([
  '{}',
  '{"units":-1}',
  '{"units":"5"}',
  '{"units":null}',
  '{"units":[1]}',
  '{"units":1e999}',
  '{"units":1e20}',
  '{"units":1,"Units":9}',
])('%s has no valid figure', (result) => expect(read(result).quantity).toBeNull())

test('digits in a path are array indexes', () => {
  expect(read('{"a":[{"n":1},{"n":2}]}', '1', 'result.a.1.n').quantity).toBe(2)
})

test('a cost is the exact product, rounded up', () => {
  const property = fc.property(fc.nat(1e7), fc.nat(99_999_999), (units, price) => {
    const { cost_micro_usd } = read(`{"units":${units}}`, `0.${String(price).padStart(8, '0')}`)
    expect(BigInt(cost_micro_usd)).toBe((BigInt(units) * BigInt(price) + 99n) / 100n)
  })
  fc.assert(property, { seed: 1 })
})

test.each([
  ['usage.units', '1', /start with "result."/],
  ['result.*.units', '1', /dotted/],
  ['result.units', '-1', /dollars/],
  ['result.units', '1e3', /dollars/],
])('the meter %s=%s is refused', (path, usd_per_unit, cause) =>
  expect(meterFault({ path, usd_per_unit })).toMatch(cause),
)
