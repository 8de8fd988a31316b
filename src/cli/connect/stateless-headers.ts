import type { HeaderMap } from '../../upstream/transport.ts'
import type { JsonNode } from '../../wire/json.ts'
import { encodeHeaderValue, VERSION_HEADER, VERSION_META } from '../../wire/mcp.ts'
import { argumentHeaders, type MirroredArgument, mirroredArguments } from '../../wire/mirrored-headers.ts'
import type { RpcRequest } from '../../wire/rpc.ts'

const NAMED_BY: Record<string, string> = { 'tools/call': 'name', 'prompts/get': 'name', 'resources/read': 'uri' }

export const statelessVersion = ({ params }: RpcRequest): string | undefined =>
  params?.get('_meta')?.get(VERSION_META)?.string()

/** The headers that HTTP wants from 2026-07-28 on, and that a client on stdio knows nothing of. */
export class StatelessHeaders {
  readonly #mirrored = new Map<string | undefined, MirroredArgument[]>()

  /** Takes a page of `tools/list`. */
  learn(result: JsonNode): void {
    for (const tool of result.get('tools')?.items() ?? []) {
      this.#mirrored.set(tool.get('name')?.string(), mirroredArguments(tool.get('inputSchema')))
    }
  }

  for({ method, params }: RpcRequest, version: string): HeaderMap {
    const name = Object.hasOwn(NAMED_BY, method) ? params?.get(NAMED_BY[method] as string)?.string() : undefined
    const mirrored = method === 'tools/call' ? this.#mirrored.get(name) : undefined
    return {
      [VERSION_HEADER]: version,
      'mcp-method': method,
      ...(name !== undefined && { 'mcp-name': encodeHeaderValue(name) }),
      ...argumentHeaders(mirrored ?? [], params?.get('arguments')),
    }
  }
}
