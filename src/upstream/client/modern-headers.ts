import type { JsonNode } from '../../wire/json.ts'
import { encodeHeaderValue } from '../../wire/mcp.ts'
import { argumentHeaders, type MirroredArgument, mirroredArguments } from '../../wire/mirrored-headers.ts'
import type { HeaderMap } from '../transport.ts'

/** The parameter that `Mcp-Name` repeats. */
function nameOf(method: string, params: JsonNode | undefined): string | undefined {
  if (method === 'tools/call' || method === 'prompts/get') return params?.get('name')?.string()
  if (method === 'resources/read') return params?.get('uri')?.string()
  return method.startsWith('tasks/') ? params?.get('taskId')?.string() : undefined
}

/** The headers that repeat parts of a request's body from 2026-07-28 on. */
export class ModernHeaders {
  readonly #byTool = new Map<string | undefined, MirroredArgument[]>()

  get knowsTools(): boolean {
    return this.#byTool.size > 0
  }

  /** A tool's definition says which of its arguments are repeated. */
  learn(tools: JsonNode[]): void {
    for (const tool of tools) this.#byTool.set(tool.get('name')?.string(), mirroredArguments(tool.get('inputSchema')))
  }

  forget(): void {
    this.#byTool.clear()
  }

  for(request: JsonNode): HeaderMap {
    const [method, params] = [request.get('method')?.string() as string, request.get('params')]
    const name = nameOf(method, params)
    const mirrored = method === 'tools/call' ? this.#byTool.get(name) : undefined
    return {
      'mcp-method': method,
      ...(name !== undefined && { 'mcp-name': encodeHeaderValue(name) }),
      ...argumentHeaders(mirrored ?? [], params?.get('arguments')),
    }
  }
}
