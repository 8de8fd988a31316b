import { canonicalText } from '../../wire/canonical.ts'
import type { JsonNode } from '../../wire/json.ts'
import { isRefusedExtension } from '../request/extensions.ts'

/** It travels in the session's id, and so in a header. */
const MAX_CAPABILITIES_LENGTH = 2000
const MAX_CLIENT_INFO_LENGTH = 200

/** What a client says of itself, which each server is told in turn. Both texts are JSON, the first canonical. */
export interface ClientProfile {
  capabilities: string
  clientInfo?: string
  version?: string
}

const passed = (extensions: JsonNode): object =>
  Object.fromEntries(
    extensions.entries().flatMap(([name, node]) => (isRefusedExtension(name) ? [] : [[name, node.value()]])),
  )

/** Past the limit, the largest capabilities are left out. */
function capabilitiesText(declared: JsonNode | undefined): string {
  const members = (declared?.entries() ?? [])
    .map(([name, node]) => [name, name === 'extensions' ? passed(node) : node.value()] as const)
    .map((member) => ({ member, length: JSON.stringify(member).length }))
  let room = MAX_CAPABILITIES_LENGTH
  const fitting = members
    .sort((a, b) => a.length - b.length)
    .filter(({ length }) => {
      room -= length
      return room >= 0
    })
  return canonicalText(Object.fromEntries(fitting.map(({ member }) => member)))
}

export function profileOf(
  capabilities: JsonNode | undefined,
  info: JsonNode | undefined,
  version?: string,
): ClientProfile {
  const clientInfo = JSON.stringify({
    name: info?.get('name')?.string(),
    version: info?.get('version')?.string() ?? '',
  })
  const isUsable = info?.get('name')?.type === 'string' && clientInfo.length <= MAX_CLIENT_INFO_LENGTH
  return { capabilities: capabilitiesText(capabilities), clientInfo: isUsable ? clientInfo : undefined, version }
}
