import type { Permissions } from '../../policy/permissions.ts'
import type { JsonNode } from '../../wire/json.ts'
import { memberReader } from '../../wire/members.ts'
import { type Edit, removeMembers } from '../../wire/splice.ts'

const readOpening = memberReader('capabilities')
const readCapabilities = memberReader(
  'tasks',
  'events',
  'skills',
  'prompts',
  'resources',
  'completions',
  'extensions',
  'experimental',
)

/** Those that bring methods of their own, which the gateway refuses. */
const REFUSED = /(^|\/)(tasks|events|skills)$/

const without = (object: JsonNode | undefined, more: string[] = []): Edit[] =>
  object ? removeMembers(object, [...object.keys().filter((name) => REFUSED.test(name)), ...more]) : []

/** A server may answer any call with a task, which would run unreceipted, if the client says that it takes them. */
export const withoutRefusedExtensions = (clientCapabilities: JsonNode): Edit[] =>
  without(readCapabilities(clientCapabilities).extensions)

/** Takes out of a server's handshake what this key would only be refused. */
export function withoutRefusedCapabilities(result: JsonNode, permissions: Permissions): Edit[] {
  const { capabilities } = readOpening(result)
  if (!capabilities) return []
  const { extensions, experimental } = readCapabilities(capabilities)
  const closed: string[] = (['prompts', 'resources'] as const).filter((name) => !permissions.offers(name))
  if (closed.length === 2) closed.push('completions')
  return [...without(capabilities, closed), ...without(extensions), ...without(experimental)]
}
