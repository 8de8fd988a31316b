import { MIB } from '../../admin/servers/defaults.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import { formatUsd } from '../../policy/money.ts'
import { type Fact, facts, ruleFacts } from '../rules/describe.ts'

export const address = ({ url, program }: ServerView): string => url ?? program ?? 'lost; give it to "servers edit"'

export function condition({ enabled, url, program, health, changed_tools }: ServerView): string {
  if (!enabled) return 'disabled'
  if (health?.problem || !(url ?? program)) return 'failing'
  if (changed_tools.length > 0) return 'tools changed'
  return health ? 'ok' : 'untested'
}

const size = (bytes: number): string => (bytes % MIB === 0 ? `${bytes / MIB}MiB` : `${bytes / 1024}KiB`)

export function describeServer(server: ServerView): string {
  const { health } = server
  return facts([
    ['name', server.name],
    ['id', server.id],
    ['status', condition(server)],
    ['problem', health?.problem && `${health.problem} (since ${health.since})`],
    ['address', address(server) + (server.allow_private ? ' (private permitted)' : '')],
    ['sealed', [...server.header_names, ...server.env_names, ...(server.has_ca ? ['CA'] : [])].join(', ')],
    ['proxy URL', server.proxy_url],
    ...ruleFacts(server),
    ['price', formatUsd(server.price_micro_usd_per_call)],
    ...Object.entries(server.tool_prices).map(([tool, price]): Fact => ['tool price', `${tool}: ${formatUsd(price)}`]),
    ['pinned', server.pin ? 'yes' : 'no'],
    ['timeout', `${server.timeout_ms / 1000}s`],
    ['max response', size(server.max_response_bytes)],
  ])
}
