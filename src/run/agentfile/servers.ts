import { isIP } from 'node:net'
import { PRICE_VARIABLE, priceFloor } from '../../admin/servers/defaults.ts'
import { formatUsd } from '../../policy/money.ts'
import { RESOURCE_PATTERN_START } from '../../policy/resource-patterns.ts'
import { NO_RULES, type Rules } from '../../policy/rules.ts'
import { hostOf } from '../../sandbox/egress/hosts.ts'
import { classifyAddress } from '../../upstream/address/classify.ts'
import { type AgentServer, urlVariable } from './agentfile.ts'
import type { Field } from './field.ts'

const MAX_SERVERS = 50
const MAX_ENTRIES = 256
const KEYS = ['id', 'url', 'use', 'tools', 'prompts', 'resources', 'auth_header_env', 'price_usd', 'pricing'] as const

export const readToolName = (field: Field): string | undefined =>
  field.matching(/^[\w.-]{1,256}$/, 'must be an exact tool name, made of A-Z, a-z, 0-9, "_", "." and "-"')

export function readServers(mcp: Field | undefined): AgentServer[] {
  const idsByVariable = new Map<string, { id: string; line: number }>()

  function readId(field: Field): string | undefined {
    const id = field.matching(/^[a-z0-9_-]{1,64}$/, 'must be 1 to 64 of a-z, 0-9, "_" and "-"')
    if (id === undefined) return undefined
    const variable = urlVariable(id)
    const earlier = idsByVariable.get(variable)
    if (!earlier) idsByVariable.set(variable, { id, line: field.line })
    else if (earlier.id === id) field.fail(`repeats the id "${id}" of line ${earlier.line}`)
    else field.fail(`"${id}" gives the same variable as "${earlier.id}" on line ${earlier.line}, ${variable}`)
    return id
  }

  return (mcp?.fields(['servers']).servers?.items(MAX_SERVERS) ?? []).flatMap((entry): AgentServer[] => {
    const fields = entry.fields(KEYS)
    const id = (fields.id ? readId(fields.id) : entry.fail('needs an "id"')) ?? entry.path
    const rules: Rules = {
      ...NO_RULES,
      allowed_tools: readList(fields.tools, readToolName),
      allowed_prompts: readList(fields.prompts, (prompt) => prompt.text()),
      allowed_resources: readList(fields.resources, readResourcePattern),
    }
    fields.pricing?.fail(
      'is refused, since pricing.meters is known only after a call; give a "price_usd" for each call',
    )
    if (fields.use) {
      for (const own of [fields.url, fields.auth_header_env, fields.price_usd]) {
        own?.fail('cannot stand beside "use", which takes it from the registered server')
      }
      const use = fields.use.text()
      return use === undefined ? [] : [{ id, line: fields.use.line, rules, use }]
    }
    const url = fields.url ? readUrl(fields.url) : entry.fail('needs a "url", or "use" with a registered server')
    const authHeaderEnv = fields.auth_header_env?.variableName()
    const priceMicroUsd = fields.price_usd && readPrice(fields.price_usd)
    return url ? [{ id, line: (fields.url as Field).line, rules, url, authHeaderEnv, priceMicroUsd }] : []
  })
}

function readList(field: Field | undefined, read: (item: Field) => string | undefined): string[] | null {
  if (!field) return null
  // Commenting out the last entry must not open everything.
  if (field.isEmpty) field.fail('has no value; write [] to permit none, or leave the key out')
  return [...new Set(field.items(MAX_ENTRIES).flatMap((item) => read(item) ?? []))]
}

function readResourcePattern(field: Field): string | undefined {
  return field.matching(RESOURCE_PATTERN_START, 'must be * or start with a scheme, as file:///docs/* does')
}

function readPrice(field: Field): number | undefined {
  const price = field.microUsd()
  if (price === undefined || price >= priceFloor()) return price
  return field.fail(`must be at least ${formatUsd(priceFloor())}, which ${PRICE_VARIABLE} sets`)
}

function readUrl(field: Field): URL | undefined {
  const text = field.text()
  if (text === undefined) return undefined
  // The path is taken from the text, because the URL parser would tidy away what makes it ambiguous.
  const path = /^https?:\/\/[^\s/\\?#]+([^?#]*)\S*$/i.exec(text)?.[1]
  if (path === undefined || !URL.canParse(text)) return field.fail('must be an http:// or https:// URL with a host')
  const url = new URL(text)
  if (url.username || url.password) field.fail('may not hold a user name or password; use "auth_header_env"')
  if (!/^[\w.~@:/-]*$/.test(path) || /\/\/|\/\.\.?(\/|$)/.test(path)) {
    field.fail('has an ambiguous path; it may not have ".", ".." or empty segments, nor "%", ";", "\\" and the like')
  }
  if (isIP(hostOf(url)) && classifyAddress(hostOf(url)) === 'forbidden') {
    field.fail('is a link-local, cloud-metadata, unspecified or multicast address, and those are never dialled')
  }
  return url
}
