import type { JsonNode } from '../../wire/json.ts'
import { memberReader } from '../../wire/members.ts'
import { type Edit, removeMembers } from '../../wire/splice.ts'

export const readCapabilities = memberReader(
  'events',
  'skills',
  'prompts',
  'resources',
  'completions',
  'extensions',
  'experimental',
)

/** Those that bring methods of their own, which the gateway refuses. */
export const isRefusedExtension = (name: string): boolean => /(^|\/)(events|skills)$/.test(name)

export const without = (object: JsonNode | undefined, more: string[] = []): Edit[] =>
  object ? removeMembers(object, [...object.keys().filter(isRefusedExtension), ...more]) : []

/** A server would otherwise count on a client for what the gateway does not pass. */
export const withoutRefusedExtensions = (clientCapabilities: JsonNode): Edit[] =>
  without(readCapabilities(clientCapabilities).extensions)
