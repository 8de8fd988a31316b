import { Refusal } from '../../policy/refusal.ts'
import type { JsonNode } from '../../wire/json.ts'
import { CAPABILITIES_META, META_PREFIX } from '../../wire/mcp.ts'
import { memberReader } from '../../wire/members.ts'
import type { RpcRequest } from '../../wire/rpc.ts'
import type { Edit } from '../../wire/splice.ts'
import type { Call } from '../call.ts'
import { readCapabilities, without } from '../request/extensions.ts'
import type { McpRequest } from '../request/read-request.ts'
import { readAnswer, type Stage } from '../stage.ts'

const readOpening = memberReader('capabilities')

/** Takes out of a server's handshake what this key would only be refused. */
export const hideClosedCapabilities: Stage = async (call, next) => {
  const answer = await next(call)
  if (answer instanceof Refusal || answer.outcome.response?.member !== 'result') return answer
  const { body } = answer.outcome.response
  answer.edits.push(...(readAnswer(call, answer, () => withoutRefusedCapabilities(body, call)) ?? []))
  return answer
}

/** Such a client reads a tool's app as a resource, which it may do even where resources are closed. */
function showsApps({ message, params }: McpRequest): boolean {
  const declared = (message as RpcRequest).params?.get('capabilities') ?? params._meta?.get(CAPABILITIES_META)
  return declared?.get('extensions')?.get(`${META_PREFIX}ui`) !== undefined
}

function withoutRefusedCapabilities(result: JsonNode, { grant, request }: Call): Edit[] {
  const { capabilities } = readOpening(result)
  if (!capabilities) return []
  const { extensions, experimental } = readCapabilities(capabilities)
  const closed: string[] = (['prompts', 'resources'] as const).filter((name) => !grant.permissions.offers(name))
  if (closed.length === 2) closed.push('completions')
  const hidden = showsApps(request) ? closed.filter((name) => name !== 'resources') : closed
  return [...without(capabilities, hidden), ...without(extensions), ...without(experimental)]
}
