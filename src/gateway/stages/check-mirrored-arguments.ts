import { Refusal } from '../../policy/refusal.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { type JsonNode, readJson } from '../../wire/json.ts'
import { headerValueMatches } from '../../wire/mcp.ts'
import { ARGUMENT_HEADER, type MirroredArgument, mirroredArguments } from '../../wire/mirrored-headers.ts'
import type { Call } from '../call.ts'
import type { Answer, Next, Stage } from '../stage.ts'

const DIFFERS = new Refusal('header_mismatch', 'An Mcp-Param header differs from its argument. Make them agree.')

/**
 * The rules read a call's arguments, while a router behind the gateway may read their `Mcp-Param-*` headers. So each
 * must repeat its argument: the one that the tool's schema names, or else the one of its own name. Any other is dropped.
 */
export function checkMirroredArguments(store: Store): Stage {
  // A server is read anew whenever a definition on record changes.
  const declared = new WeakMap<Server, Promise<Map<string, MirroredArgument[]>>>()

  async function readDeclared({ id }: Server): Promise<Map<string, MirroredArgument[]>> {
    const schemaOf = (definition: string): JsonNode | undefined => readJson(Buffer.from(definition)).get('inputSchema')
    return new Map((await store.toolPins.of(id)).map(({ tool, seen }) => [tool, mirroredArguments(schemaOf(seen))]))
  }

  async function check(call: Call, next: Next, names: string[]): Promise<Answer> {
    const { server } = call.grant
    const { tool, params, outgoing } = call.request
    if (!declared.has(server)) declared.set(server, readDeclared(server))
    const byTool = await declared.get(server)?.catch((error: unknown) => {
      declared.delete(server)
      throw error
    })
    const byName = (params.arguments?.keys() ?? []).map((key) => ({
      header: ARGUMENT_HEADER + key.toLowerCase(),
      path: [key],
    }))
    for (const name of names) {
      const isMeant = ({ header }: MirroredArgument): boolean => header === name
      const inSchema = byTool?.get(tool as string)?.filter(isMeant) ?? []
      const meant = inSchema.length > 0 ? inSchema : byName.filter(isMeant)
      const values = meant.map(({ path }) => path.reduce((node, key) => node?.get(key), params.arguments))
      if (!values.every((value) => repeats(outgoing.headers[name] as string, value))) return DIFFERS
      if (meant.length === 0) delete outgoing.headers[name]
    }
    return next(call)
  }

  return (call, next) => {
    const names = Object.keys(call.outgoing.headers).filter((name) => name.startsWith(ARGUMENT_HEADER))
    return names.length > 0 ? check(call, next, names) : next(call)
  }
}

function repeats(header: string, value: JsonNode | undefined): boolean {
  if (value?.type === 'string') return headerValueMatches(header, value.string() as string)
  // A client may write 42.0 in the body and 42 in the header.
  if (value?.type === 'number')
    return header === value.text() || (Number.isSafeInteger(value.value()) && header === String(value.value()))
  return value?.type === 'boolean' && header === value.text()
}
