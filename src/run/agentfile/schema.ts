/** What each field of an Agentfile may hold. A message follows the field's name, and never quotes its value. */
import { isIP } from 'node:net'
import { z } from 'zod'
import { PRICE_VARIABLE, priceFloor } from '../../admin/servers/defaults.ts'
import { meterFault } from '../../policy/metering.ts'
import { formatUsd, parseUsd } from '../../policy/money.ts'
import { RESOURCE_PATTERN_START } from '../../policy/resource-patterns.ts'
import { entryFault } from '../../policy/tool-entries.ts'
import { hostOf, readAllowedHost } from '../../sandbox/egress/hosts.ts'
import { classifyAddress } from '../../upstream/address/classify.ts'

/** The name becomes part of a file's name. */
export const AGENT_NAME: RegExp = /^(?![.\s])[^/\\\p{C}]{1,60}$/u
const RESERVED_VARIABLE = /^(CONSTLE_|SABLE_|(HTTPS?|ALL|NO|FTP)_PROXY$)/i
/** The longest wait that a timer can hold. */
const MAX_SECONDS = 2_000_000

const matching = (pattern: RegExp, demand: string) => z.string().regex(pattern, { error: demand, abort: true })

/** Text that `read` turns into a value, or into a string that says what is wrong with it. */
const readBy = <T>(read: (text: string) => T | string) =>
  z.string().transform((text, context) => {
    const value = read(text)
    if (typeof value !== 'string') return value
    context.addIssue(value)
    return z.NEVER
  })

/** Every field may be left out, and a heading with nothing under it is as good as none. */
const section = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((value) => value ?? {}, z.strictObject(shape).partial())

const list = <Item extends z.ZodType>(item: Item, most = 1000) =>
  z.preprocess((value) => value ?? [], z.array(item).max(most))

/** Commenting out the last entry must not open everything. */
const allowlist = (item: z.ZodString) =>
  z
    .array(item, {
      error: ({ input }) =>
        input === null ? 'has no value; write [] to permit none, or leave the key out' : undefined,
    })
    .max(256)

const anything = z.unknown()
const word = matching(/^[^\0]*$/, 'may not hold a NUL character')
const variable = matching(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable, not its value')
const agentVariable = variable.refine((name) => !RESERVED_VARIABLE.test(name), 'is a name that is reserved')
const tool = matching(
  /^([\w-]+\/)?@?[\w.*-]{1,256}$/,
  'must be an exact tool name (of A-Z, a-z, 0-9, "_", "." and "-"), a pattern with * or a class such as "@read-only"',
).superRefine((entry, context) => {
  const fault = entryFault(entry.slice(entry.indexOf('/') + 1))
  if (fault) context.addIssue(`is not valid: ${fault}`)
})
const labelled = z.array(tool).max(256)
const secrets = z.enum(['redact', 'block'])
const meter = z.strictObject({ usage_path: z.string(), usd_per_unit: z.string() }).transform((written, context) => {
  const read = { path: written.usage_path, usd_per_unit: written.usd_per_unit }
  const fault = meterFault(read)
  if (fault) context.addIssue(`is not valid: ${fault}`)
  return read
})
const usd = readBy((text) => parseUsd(text) ?? 'must be an amount of dollars such as "0.25", with at most six decimals')
const cap = usd.refine((amount) => amount !== 0, 'must be more than 0; leave it out for no limit')
const seconds = matching(/^\d+$/, 'must be a whole number of seconds, and not negative')
  .transform(Number)
  .refine((count) => count <= MAX_SECONDS, `may be at most ${MAX_SECONDS}`)

function readUrl(text: string): URL | string {
  // The path is taken from the text, because the URL parser would tidy away what makes it ambiguous.
  const path = /^https?:\/\/[^\s/\\?#]+([^?#]*)\S*$/i.exec(text)?.[1]
  if (path === undefined || !URL.canParse(text)) return 'must be an http:// or https:// URL with a host'
  const url = new URL(text)
  if (url.username || url.password) return 'may not hold a user name or password; use "auth_header_env"'
  if (!/^[\w.~@:/-]*$/.test(path) || /\/\/|\/\.\.?(\/|$)/.test(path)) {
    return 'has an ambiguous path; it may not have ".", ".." or empty segments, nor "%", ";", "\\" and the like'
  }
  const isForbidden = isIP(hostOf(url)) && classifyAddress(hostOf(url)) === 'forbidden'
  return isForbidden
    ? 'is a link-local, cloud-metadata, unspecified or multicast address, and those are never dialled'
    : url
}

const server = z
  .strictObject({
    id: matching(/^[a-z0-9_-]{1,64}$/, 'must be 1 to 64 of a-z, 0-9, "_" and "-"'),
    url: readBy(readUrl),
    use: z.string(),
    tools: allowlist(tool),
    prompts: allowlist(z.string()),
    resources: allowlist(matching(RESOURCE_PATTERN_START, 'must be * or start with a scheme, as file:///docs/* does')),
    auth_header_env: variable,
    price_usd: usd.refine((price) => price >= priceFloor(), {
      error: () => `must be at least ${formatUsd(priceFloor())}, which ${PRICE_VARIABLE} sets`,
    }),
    pricing: z.strictObject({
      meters: z.array(meter).min(1, 'may not be empty; for one price a call, give "price_usd" alone').max(16),
    }),
    deny: list(tool, 256),
    secrets,
    private: labelled,
    untrusted: labelled,
    outbound: labelled,
  })
  .partial()
  .required({ id: true })

export const AGENTFILE = section({
  mcp: section({ servers: list(server, 50), deny: list(tool, 256), secrets, flow: z.enum(['approve', 'deny']) }),
  apiVersion: z.literal('constle.dev/v1alpha1'),
  kind: z.literal('AgentManifest'),
  identity: section({
    name: matching(AGENT_NAME, 'must be 1 to 60 characters, with no slash, backslash or leading dot'),
    version: anything,
    owner: anything,
    did: anything,
  }),
  sandbox: section({
    command: list(word),
    env: z.preprocess((value) => value ?? {}, z.record(agentVariable, word)),
    mounts: list(word, 256),
    network: section({
      allowed_hosts: list(readBy((text) => readAllowedHost(text, classifyAddress))),
      egress: anything,
    }),
    image: anything,
    isolation: anything,
    memory_mb: anything,
    disk_mb: anything,
  }),
  credentials: list(z.strictObject({ name: agentVariable, secret_ref: variable.optional() })),
  human_gates: section({
    require_approval_for: list(tool, 256),
    enabled: matching(/^(true|false)$/i, 'must be true or false').transform((text) => /true/i.test(text)),
    approval_timeout_seconds: seconds,
    on_timeout: z.enum(['abort', 'proceed']),
    notify: list(z.strictObject({ channel: z.literal('webhook').optional(), url_secret_ref: variable })),
    approver_pubkey: anything,
  }),
  spending: section({
    max_per_run_usd: cap,
    max_per_day_usd: cap,
    max_per_month_usd: cap,
    alerts: section({ warn_at_pct_of_daily: anything }),
  }),
  limits: section({ max_duration_seconds: seconds }),
  capabilities: anything,
  a2a: anything,
  compliance: anything,
  metadata: anything,
})

export type Written = z.output<typeof AGENTFILE>

export const NOT_ENFORCED: string[] = [
  ...['identity.did', 'sandbox.image', 'sandbox.isolation', 'sandbox.memory_mb', 'sandbox.disk_mb'],
  ...['sandbox.network.egress', 'human_gates.approver_pubkey', 'spending.alerts.warn_at_pct_of_daily'],
  ...['capabilities', 'a2a', 'compliance'],
]
