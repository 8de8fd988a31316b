/** What tells MCP's two eras apart: a handshake and sessions up to 2025-11-25, and neither from 2026-07-28. */

export const MODERN_VERSION = '2026-07-28'
export const LEGACY_VERSIONS: string[] = ['2025-11-25', '2025-06-18', '2025-03-26']

export const VERSION_HEADER = 'mcp-protocol-version'
export const SESSION_HEADER = 'mcp-session-id'

/** W3C trace context, which crosses both ways. */
export const TRACE_HEADERS: string[] = ['traceparent', 'tracestate']

export const META_PREFIX = 'io.modelcontextprotocol/'
export const VERSION_META = 'io.modelcontextprotocol/protocolVersion'
export const CAPABILITIES_META = 'io.modelcontextprotocol/clientCapabilities'

export const isModern = (version: string | undefined): boolean => version !== undefined && version >= MODERN_VERSION

const BASE64_VALUE = /^=\?base64\?(.*)\?=$/

/** The value of an `Mcp-Name` or `Mcp-Param-*` header. */
export function encodeHeaderValue(text: string): string {
  const isSafe = /^(?! )[ -~]*(?<! )$/.test(text) && !BASE64_VALUE.test(text)
  return isSafe ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`
}

export function headerValueMatches(value: string, text: string): boolean {
  const encoded = BASE64_VALUE.exec(value)?.[1]
  return encoded === undefined ? value === text : encoded === Buffer.from(text).toString('base64')
}
