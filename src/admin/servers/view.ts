import { mayPermit } from '../../gateway/listings/pins.ts'
import { wholeRules } from '../../policy/rules.ts'
import type { HttpTarget, Server, Target } from '../../store/registry/entities.ts'
import type { ServerHealth } from '../../store/registry/servers.ts'
import type { ToolPin } from '../../store/registry/tool-pins.ts'
import type { Store } from '../../store/store.ts'
import { marksOf, type TargetValue, valuesOf } from '../../upstream/credentials/of-target.ts'
import { canBeScrubbed } from '../../upstream/credentials/scrub.ts'
import { readLogin } from '../../upstream/oauth/login-state.ts'
import { versionOf } from '../version.ts'
import { writeMount } from './confinement.ts'
import { metersByPath } from './settings.ts'
import { storedTarget } from './target.ts'

/** A sealed value, by its name alone. */
interface ValueView extends Pick<TargetValue, 'kind' | 'name'> {
  is_credential: boolean
  /** Whether it becomes `[sealed]` in answers. A credential that is too short to tell from ordinary text does not. */
  is_scrubbed: boolean
}

/** What may be shown of a target: no credential, no query and no argument. */
interface TargetView {
  /** Null when the sealed target is lost and must be entered again. */
  transport: Target['transport'] | null
  url: string | null
  program: string | null
  header_names: string[]
  env_names: string[]
  values: ValueView[]
  secret: string[]
  plain: string[]
  has_ca: boolean
  unconfined: boolean
  shared: boolean
  sandbox: boolean
  mounts: string[]
  allowed_hosts: string[]
}

type Hidden = 'rules' | 'run_id' | 'ended_at' | 'labels' | 'meters' | 'target_edits'

export interface ServerView extends Omit<Server, Hidden>, ReturnType<typeof wholeRules>, TargetView {
  version: string
  proxy_url: string
  per_person: boolean
  has_login: boolean
  /** Null for the default. */
  private_tools: string[] | null
  untrusted_tools: string[] | null
  outbound_tools: string[] | null
  meters: Record<string, string>
  /** Null until the server has been tried. */
  health: ServerHealth | null
  /** Tools whose definitions are not the accepted ones. */
  changed_tools: string[]
}

function valueViews(target: Target): ValueView[] {
  return valuesOf(target)
    .map(({ kind, name, credentials }) => ({
      kind,
      name,
      is_credential: credentials.length > 0,
      is_scrubbed: credentials.some(canBeScrubbed),
    }))
    .filter(({ name, is_credential }) => is_credential || !name.startsWith('argument-'))
}

function shownUrl(target: HttpTarget): string {
  const { origin, pathname } = new URL(target.url)
  const hidden = valuesOf(target).flatMap(({ kind, credentials }) => (kind === 'path' ? credentials : []))
  return origin + pathname.replace(/[^/]+/g, (segment) => (hidden.includes(segment) ? '[sealed]' : segment))
}

function targetView(target: Target | undefined): TargetView {
  const http = target?.transport === 'http' ? target : undefined
  const stdio = target?.transport === 'stdio' ? target : undefined
  const marks = Object.entries(target ? marksOf(target) : {})
  const marked = (wanted: string): string[] => marks.flatMap(([name, mark]) => (mark === wanted ? name : []))
  return {
    transport: target?.transport ?? null,
    url: http ? shownUrl(http) : null,
    program: stdio?.command ?? null,
    header_names: Object.keys(http?.headers ?? {}),
    env_names: Object.keys(stdio?.env ?? {}),
    values: target ? valueViews(target) : [],
    secret: marked('secret'),
    plain: marked('plain'),
    has_ca: http?.ca !== undefined,
    unconfined: stdio?.unconfined ?? false,
    shared: stdio?.shared ?? false,
    sandbox: stdio?.sandbox !== undefined,
    mounts: stdio?.sandbox?.mounts.map(writeMount) ?? [],
    allowed_hosts: stdio?.sandbox?.hosts ?? [],
  }
}

/** A change to a tool that has since left the allowlist waits until the tool is back. */
export async function changedPins(store: Store, server: Server): Promise<ToolPin[]> {
  return (await store.toolPins.changed(server.id)).filter(({ tool }) => mayPermit(server, tool))
}

export const serverVersion = (server: Server): string => versionOf(server)

export async function serverView(store: Store, server: Server): Promise<ServerView> {
  const { rules, labels, run_id: _run, ended_at: _ended, target_edits: _edits, ...settings } = server
  const [target, publicUrl, health, changed] = await Promise.all([
    storedTarget(store, server),
    store.settings.get('public_url'),
    store.servers.health(server.id),
    changedPins(store, server),
  ])
  const login =
    target?.transport === 'http' ? await readLogin(store, { serverId: server.id }, target).catch(() => {}) : undefined
  return {
    ...settings,
    ...targetView(target),
    ...wholeRules(rules),
    version: serverVersion(server),
    proxy_url: `${publicUrl}/v1/mcp/servers/${server.id}`,
    per_person: server.per_person ?? false,
    has_login: login !== undefined,
    private_tools: labels?.private ?? null,
    untrusted_tools: labels?.untrusted ?? null,
    outbound_tools: labels?.outbound ?? null,
    meters: metersByPath(server),
    health: health ?? null,
    changed_tools: changed.map(({ tool }) => tool),
  }
}
