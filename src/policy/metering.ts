/** Pricing by the usage that a server reports in its response. */
import { foldCase } from '../wire/fold-case.ts'
import type { JsonNode } from '../wire/json.ts'

export interface UsageMeter {
  /** Dotted, from the whole JSON-RPC response. Digits are array indexes. */
  path: string
  /** Decimal text, so that it is exact. */
  usd_per_unit: string
}

export interface Reading {
  path: string
  /** Null if the figure is missing or invalid. */
  quantity: number | null
  cost_micro_usd: number
}

const PATH = /^result(\.[^.*\s]+){1,16}$/
const PRICE = /^(?=\.?\d)\d{0,9}(\.\d{1,12})?$/
const NUMBER = /^(\d*)(?:\.(\d+))?(?:e([+-]?\d{1,3}))?$/i
const MAX_NUMBER_LENGTH = 64
/** A billion dollars, so that sums stay exact in a double. */
const MAX_COST = 10n ** 15n

/** Why a meter cannot be saved, if it cannot. */
export function meterFault({ path, usd_per_unit }: UsageMeter): string | undefined {
  if (!PATH.test(path)) return 'its path must be dotted and start with "result.", as result.usage.tokens does'
  return PRICE.test(usd_per_unit) ? undefined : 'its price must be dollars with at most 12 decimals, such as 0.0002'
}

/** A member with a twin in another case has two readings, and so none. */
function step(node: JsonNode | undefined, name: string): JsonNode | undefined {
  if (node?.type === 'array') return /^\d+$/.test(name) ? node.items()[Number(name)] : undefined
  const twins = node?.keys().filter((key) => foldCase(key) === foldCase(name))
  return twins?.length === 1 ? node?.get(name) : undefined
}

function decimal(text: string): { digits: bigint; exponent: number } | undefined {
  const [matched, whole = '', fraction = '', exponent = '0'] = NUMBER.exec(text) ?? []
  if (!matched || text.length > MAX_NUMBER_LENGTH) return undefined
  return { digits: BigInt(whole + fraction), exponent: Number(exponent) - fraction.length }
}

/** Exact, and rounded up to a whole micro-USD. */
function costOf(quantity: string, usdPerUnit: string): number | undefined {
  const [units, price] = [decimal(quantity), decimal(usdPerUnit)]
  if (!units || !price) return undefined
  const exponent = units.exponent + price.exponent + 6
  const [product, scale] = [units.digits * price.digits, 10n ** BigInt(Math.abs(exponent))]
  const cost = exponent >= 0 ? product * scale : (product + scale - 1n) / scale
  return cost <= MAX_COST && Number.isFinite(Number(quantity)) ? Number(cost) : undefined
}

export function readMeters(meters: UsageMeter[], result: JsonNode): Reading[] {
  return meters.map(({ path, usd_per_unit }) => {
    const figure = path.split('.').slice(1).reduce(step, result)
    const cost = figure?.type === 'number' ? costOf(figure.text(), usd_per_unit) : undefined
    return { path, quantity: cost === undefined ? null : Number(figure?.text()), cost_micro_usd: cost ?? 0 }
  })
}
