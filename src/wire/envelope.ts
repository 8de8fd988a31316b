import { type JsonNode, readJson } from './json.ts'
import { isUnreadable } from './rpc.ts'

export const EDGE_BYTES = 512
const SIMPLE_MEMBER = String.raw`\s*"\w+"\s*:\s*(?:"[^"\\]*"|[\w.+-]+)\s*`
const BEFORE_PARAMS = new RegExp(String.raw`^\s*\{((?:${SIMPLE_MEMBER},)*)\s*"params"`)
const AFTER_PARAMS = new RegExp(String.raw`\}\s*((?:,${SIMPLE_MEMBER})*)\}\s*$`)

/**
 * A request without its `params`, from its first bytes and any last ones, if it is laid out as clients do. Nothing is
 * checked, so this serves only to address a refusal that is certain.
 */
export function envelopeOf(start: Buffer, end?: Buffer): JsonNode | undefined {
  const before = BEFORE_PARAMS.exec(start.toString('utf8', 0, EDGE_BYTES))?.[1]
  const after = end && AFTER_PARAMS.exec(end.subarray(-EDGE_BYTES).toString())?.[1]
  try {
    return before === undefined ? undefined : readJson(Buffer.from(`{${before}"params":{}${after ?? ''}}`))
  } catch (error) {
    if (!isUnreadable(error)) throw error
    return undefined
  }
}
