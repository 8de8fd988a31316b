export const MICRO_USD_PER_USD = 1_000_000

/** Dollars with at least two decimals and no rounding: 100 gives "$0.0001". */
export function formatUsd(microUsd: number): string {
  const fraction = String(microUsd % MICRO_USD_PER_USD).padStart(6, '0')
  return `$${Math.floor(microUsd / MICRO_USD_PER_USD)}.${fraction.replace(/0{1,4}$/, '')}`
}

/** Reads "5", "$0.25" or ".5" exactly. Undefined for anything else, or for less than a whole micro-USD. */
export function parseUsd(text: string): number | undefined {
  const match = /^\$?(?=\.?\d)(\d{0,9})(?:\.(\d{1,6})0*)?$/.exec(text.trim())
  if (!match) return undefined
  return Number(match[1] || 0) * MICRO_USD_PER_USD + Number((match[2] ?? '').padEnd(6, '0'))
}
