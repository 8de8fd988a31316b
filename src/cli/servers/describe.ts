import type { ServerView } from '../../admin/servers/view.ts'
import { formatUsd } from '../../policy/money.ts'
import { writeSize } from '../flags/settings.ts'
import { allowlist, type Fact, facts, ruleFacts } from '../rules/describe.ts'

export const address = ({ url, program }: ServerView): string => url ?? program ?? 'lost; give it to "servers edit"'

export function condition({ enabled, url, program, health, changed_tools }: ServerView): string {
  if (!enabled) return 'disabled'
  if (health?.problem || !(url ?? program)) return 'failing'
  if (changed_tools.length > 0) return 'tools changed'
  return health ? 'ok' : 'untested'
}

function valueFacts({ values }: ServerView): Fact[] {
  const names = (isWanted: (value: ServerView['values'][number]) => boolean): string =>
    [...new Set(values.filter(isWanted).map(({ name }) => name))].join(', ')
  return [
    ['credentials', names(({ is_scrubbed }) => is_scrubbed)],
    ['too short to scrub', names(({ is_credential, is_scrubbed }) => is_credential && !is_scrubbed)],
    ['plain', names(({ is_credential }) => !is_credential)],
  ]
}

function commandFacts({ program, sandbox, unconfined, shared, mounts, allowed_hosts }: ServerView): Fact[] {
  const reach = unconfined ? 'none: it can read the master key' : "kept from the gateway's home and variables"
  return [
    ['confinement', program && (sandbox ? 'sandbox' : reach)],
    ['mounts', sandbox && allowlist(mounts)],
    ['hosts', sandbox && allowlist(allowed_hosts)],
    ['processes', shared && 'one, shared by all keys'],
  ]
}

export function describeServer(server: ServerView, more: Fact[] = []): string {
  const { health } = server
  return facts([
    ['name', server.name],
    ['id', server.id],
    ['status', condition(server)],
    ['problem', health?.problem && `${health.problem} (since ${health.since})`],
    ['address', address(server) + (server.allow_private ? ' (private permitted)' : '')],
    ...valueFacts(server),
    ['login', server.per_person ? "each person's own" : server.has_login && 'OAuth'],
    ...more,
    ['CA', server.has_ca && 'its own'],
    ...commandFacts(server),
    ['proxy URL', server.proxy_url],
    ...ruleFacts(server),
    ['private', server.private_tools && allowlist(server.private_tools)],
    ['untrusted', server.untrusted_tools && allowlist(server.untrusted_tools)],
    ['outbound', server.outbound_tools && allowlist(server.outbound_tools)],
    ['price', formatUsd(server.price_micro_usd_per_call)],
    ...Object.entries(server.tool_prices).map(([tool, price]): Fact => ['tool price', `${tool}: ${formatUsd(price)}`]),
    ...Object.entries(server.meters).map(([path, usd]): Fact => ['meter', `${path}: $${usd} a unit`]),
    ['pinned', server.pin ? 'yes' : 'no'],
    ['timeout', `${server.timeout_ms / 1000}s`],
    ['max response', writeSize(server.max_response_bytes)],
  ])
}
