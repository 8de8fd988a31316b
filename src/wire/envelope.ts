import { type JsonNode, readJson } from './json.ts'
import { isUnreadable } from './rpc.ts'

const EDGE_BYTES = 512
const SIMPLE_MEMBER = String.raw`\s*"\w+"\s*:\s*(?:"[^"\\]*"|[\w.+-]+)\s*`
const BEFORE_PARAMS = new RegExp(String.raw`^\s*\{((?:${SIMPLE_MEMBER},)*)\s*"params"`)
const AFTER_PARAMS = new RegExp(String.raw`\}\s*((?:,${SIMPLE_MEMBER})*)\}\s*$`)

/**
 * A request without its `params`, from its first and last bytes alone, if it is laid out as clients do. Nothing is
 * checked, so this serves only to address a refusal that is certain.
 */
export function envelopeOf(request: Buffer): JsonNode | undefined {
  const before = BEFORE_PARAMS.exec(request.toString('utf8', 0, EDGE_BYTES))?.[1]
  const after = AFTER_PARAMS.exec(request.subarray(-EDGE_BYTES).toString())?.[1]
  try {
    return before === undefined || after === undefined
      ? undefined
      : readJson(Buffer.from(`{${before}"params":{}${after}}`))
  } catch (error) {
    if (!isUnreadable(error)) throw error
    return undefined
  }
}
