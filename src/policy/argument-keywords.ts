import type { FuncKeywordDefinition } from 'ajv'

/** Keywords whose stock implementations a caller could stall or mislead. */
export const REPLACED_KEYWORDS: (FuncKeywordDefinition & { keyword: string })[] = [
  {
    // ajv compares every pair of items.
    keyword: 'uniqueItems',
    type: 'array',
    errors: false,
    error: { message: 'must not repeat an item' },
    validate: (unique: boolean, items: unknown[]) => !unique || new Set(items.map(identityOf)).size === items.length,
  },
  {
    // ajv divides doubles, by which 19.99 is not a multiple of 0.01, and every large number is a multiple of 3.
    keyword: 'multipleOf',
    type: 'number',
    errors: false,
    error: { message: ({ schema }) => `must be a multiple of ${schema}` },
    validate: (step: number, value: number) => isMultiple(value, step),
  },
]

function identityOf(value: unknown): string {
  if (typeof value !== 'object' || value === null) return typeof value === 'string' ? JSON.stringify(value) : `${value}`
  if (Array.isArray(value)) return `[${value.map(identityOf)}]`
  const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${identityOf(member)}`)
  return `{${members.sort()}}`
}

function isMultiple(value: number, step: number): boolean {
  if (!Number.isFinite(value)) return false
  const [dividend, divisor] = [decimalOf(value), decimalOf(step)]
  const unit = Math.min(dividend.exponent, divisor.exponent)
  const inUnits = ({ digits, exponent }: typeof dividend): bigint => digits * 10n ** BigInt(exponent - unit)
  return inUnits(dividend) % inUnits(divisor) === 0n
}

function decimalOf(value: number): { digits: bigint; exponent: number } {
  const [, whole = '', fraction = '', exponent = ''] = /(\d)\.?(\d*)e(.+)/.exec(value.toExponential()) ?? []
  return { digits: BigInt(whole + fraction), exponent: Number(exponent) - fraction.length }
}
