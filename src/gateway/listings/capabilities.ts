import type { Permissions } from '../../policy/permissions.ts'
import { Refusal } from '../../policy/refusal.ts'
import type { JsonNode } from '../../wire/json.ts'
import { memberReader } from '../../wire/members.ts'
import type { Edit } from '../../wire/splice.ts'
import { readCapabilities, without } from '../request/extensions.ts'
import { readAnswer, type Stage } from '../stage.ts'

const readOpening = memberReader('capabilities')

/** Takes out of a server's handshake what this key would only be refused. */
export const hideClosedCapabilities: Stage = async (call, next) => {
  const answer = await next(call)
  if (answer instanceof Refusal || answer.outcome.response?.member !== 'result') return answer
  const { body } = answer.outcome.response
  answer.edits.push(...(readAnswer(call, answer, () => withoutRefusedCapabilities(body, call.grant.permissions)) ?? []))
  return answer
}

function withoutRefusedCapabilities(result: JsonNode, permissions: Permissions): Edit[] {
  const { capabilities } = readOpening(result)
  if (!capabilities) return []
  const { extensions, experimental } = readCapabilities(capabilities)
  const closed: string[] = (['prompts', 'resources'] as const).filter((name) => !permissions.offers(name))
  if (closed.length === 2) closed.push('completions')
  return [...without(capabilities, closed), ...without(extensions), ...without(experimental)]
}
