import { isIP } from 'node:net'
import { isLoopback, parseHostRule } from '../../sandbox/egress/hosts.ts'
import { classifyAddress } from '../../upstream/address/classify.ts'
import type { Agentfile, AllowedHost, Credential } from './agentfile.ts'
import type { Field } from './field.ts'

const RESERVED_VARIABLE = /^(CONSTLE_|SABLE_|(HTTPS?|ALL|NO|FTP)_PROXY$)/i

export function readSandbox(sandbox: Field | undefined): Pick<Agentfile, 'command' | 'allowedHosts'> {
  const { command, network, ...unenforced } =
    sandbox?.fields(['command', 'network', 'image', 'isolation', 'memory_mb', 'disk_mb']) ?? {}
  const { allowed_hosts, egress } = network?.fields(['allowed_hosts', 'egress']) ?? {}
  for (const field of [...Object.values(unenforced), egress]) field?.notEnforced()
  const words = command?.items().flatMap((word) => word.matching(/^[^\0]*$/, 'may not hold a NUL character') ?? [])
  return {
    command: words?.length ? words : undefined,
    allowedHosts: allowed_hosts?.items().flatMap((entry) => readAllowedHost(entry) ?? []) ?? [],
  }
}

function readAllowedHost(field: Field): AllowedHost | undefined {
  const text = field.text()
  if (text === undefined) return undefined
  const rule = parseHostRule(text)
  if (!rule) return field.fail('must be host, .domain or host:port, with no scheme, path or "*"')
  const kind = isIP(rule.host) ? classifyAddress(rule.host) : isLoopback(rule.host) ? 'private' : 'public'
  if (kind === 'forbidden') {
    return field.fail('is a link-local, cloud-metadata, unspecified or multicast address, and those are never dialled')
  }
  if (kind === 'private' && rule.port === undefined)
    field.fail('is a private address, so it must be given as host:port')
  return { ...rule, line: field.line }
}

/** `withheld` are the variables that hold what the gate keeps from the agent. */
export function readCredentials(list: Field | undefined, withheld: (string | undefined)[]): Credential[] {
  const seen = new Set<string>()
  return (list?.items() ?? []).flatMap((entry) => {
    const fields = entry.fields(['name', 'secret_ref'])
    const name = fields.name ? fields.name.variableName() : entry.fail('needs a "name"')
    const source = fields.secret_ref?.variableName() ?? name
    if (name === undefined || source === undefined) return []
    if (RESERVED_VARIABLE.test(name)) entry.fail(`may not be named ${name}, which is reserved`)
    if (seen.has(name.toUpperCase())) entry.fail(`repeats the name ${name}`)
    if (withheld.includes(source)) entry.fail(`would hand the agent ${source}, which only the gate may hold`)
    seen.add(name.toUpperCase())
    return [{ name, source }]
  })
}
