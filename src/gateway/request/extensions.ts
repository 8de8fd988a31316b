import type { JsonNode } from '../../wire/json.ts'
import { memberReader } from '../../wire/members.ts'
import { type Edit, removeMembers } from '../../wire/splice.ts'

export const readCapabilities = memberReader(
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

export const without = (object: JsonNode | undefined, more: string[] = []): Edit[] =>
  object ? removeMembers(object, [...object.keys().filter((name) => REFUSED.test(name)), ...more]) : []

/** A server may answer any call with a task, which would run unreceipted, if the client says that it takes them. */
export const withoutRefusedExtensions = (clientCapabilities: JsonNode): Edit[] =>
  without(readCapabilities(clientCapabilities).extensions)
