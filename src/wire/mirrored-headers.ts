/** From 2026-07-28, headers repeat parts of a request's body. */
import type { JsonNode } from './json.ts'
import { encodeHeaderValue } from './mcp.ts'

/** An argument that a tool's schema marks with `x-mcp-header`. */
export interface MirroredArgument {
  header: string
  path: string[]
}

export const ARGUMENT_HEADER = 'mcp-param-'

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/

export function mirroredArguments(schema: JsonNode | undefined, path: string[] = []): MirroredArgument[] {
  return (schema?.get('properties')?.entries() ?? []).flatMap(([key, property]) => {
    const name = property.get('x-mcp-header')?.string() ?? ''
    if (!HEADER_NAME.test(name)) return mirroredArguments(property, [...path, key])
    return [{ header: ARGUMENT_HEADER + name.toLowerCase(), path: [...path, key] }]
  })
}

export function argumentHeaders(mirrored: MirroredArgument[], args: JsonNode | undefined): Record<string, string> {
  const headers: Record<string, string> = {}
  for (const { header, path } of mirrored) {
    const value = path.reduce((node, key) => node?.get(key), args)
    const text = value?.type === 'number' || value?.type === 'boolean' ? value.text() : value?.string()
    if (text !== undefined) headers[header] = encodeHeaderValue(text)
  }
  return headers
}
