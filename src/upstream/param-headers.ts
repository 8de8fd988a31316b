import type { JsonNode } from '../wire/json.ts'
import { encodeHeaderValue } from '../wire/mcp.ts'
import type { HeaderMap } from './transport.ts'

const HEADER_TOKEN = /^[\w!#$%&'*+.^`|~-]+$/

/** The `Mcp-Param-*` headers that a tool's schema asks for with `x-mcp-header`. */
export function paramHeaders(
  schema: JsonNode | undefined,
  value: JsonNode | undefined,
  headers: HeaderMap = {},
): HeaderMap {
  if (!schema || !value) return headers
  const name = schema.get('x-mcp-header')?.string()
  const isPrimitive = value.type === 'string' || value.type === 'number' || value.type === 'boolean'
  if (name && HEADER_TOKEN.test(name) && isPrimitive) {
    headers[`mcp-param-${name.toLowerCase()}`] = encodeHeaderValue(value.string() ?? value.text())
  }
  for (const [property, inner] of schema.get('properties')?.entries() ?? [])
    paramHeaders(inner, value.get(property), headers)
  return headers
}
