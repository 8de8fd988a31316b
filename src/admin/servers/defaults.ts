import { NO_RULES } from '../../policy/rules.ts'
import { Problem } from '../../problem.ts'
import { newId } from '../../store/ids.ts'
import type { Server } from '../../store/registry/entities.ts'

export const MIB = 1 << 20
export const DEFAULT_TIMEOUT_MS = 60_000
export const DEFAULT_MAX_RESPONSE_BYTES = 4 * MIB
export const PRICE_VARIABLE = 'SABLE_MCP_PROXY_MICRO_USD_PER_CALL'

/** The default price of a call, and the lowest. */
export function priceFloor(): number {
  const text = process.env[PRICE_VARIABLE] || '100'
  if (/^\d{1,15}$/.test(text)) return Number(text)
  throw new Problem('unavailable', `${PRICE_VARIABLE} must be a whole number of micro-USD.`)
}

/** A server with the default settings, not saved yet. */
export function newServer(name: string): Server {
  return {
    id: newId('mcp'),
    name,
    created_at: new Date().toISOString(),
    ended_at: null,
    enabled: true,
    allow_private: false,
    timeout_ms: DEFAULT_TIMEOUT_MS,
    max_response_bytes: DEFAULT_MAX_RESPONSE_BYTES,
    price_micro_usd_per_call: priceFloor(),
    tool_prices: {},
    pin: false,
    rules: NO_RULES,
    run_id: null,
  }
}
