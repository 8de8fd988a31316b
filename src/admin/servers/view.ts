import type { Rules } from '../../policy/rules.ts'
import type { Server, Target } from '../../store/registry/entities.ts'
import type { ServerHealth } from '../../store/registry/registry.ts'
import type { ToolPin } from '../../store/registry/tool-pins.ts'
import type { Store } from '../../store/store.ts'
import { storedTarget } from './target.ts'

/** What may be shown of a target: no credential, no query and no argument. */
interface TargetView {
  /** Null when the sealed target is lost and must be entered again. */
  transport: Target['transport'] | null
  url: string | null
  program: string | null
  header_names: string[]
  env_names: string[]
  has_ca: boolean
}

export interface ServerView extends Omit<Server, 'rules' | 'run_id' | 'ended_at'>, Rules, TargetView {
  proxy_url: string
  /** Null until the server has been tried. */
  health: ServerHealth | null
  /** Tools whose definitions are not the accepted ones. */
  changed_tools: string[]
}

const NO_TARGET: TargetView = {
  transport: null,
  url: null,
  program: null,
  header_names: [],
  env_names: [],
  has_ca: false,
}

function targetView(target: Target | undefined): TargetView {
  if (!target) return NO_TARGET
  const { transport } = target
  if (transport === 'stdio') {
    return { ...NO_TARGET, transport, program: target.command, env_names: Object.keys(target.env) }
  }
  const { origin, pathname } = new URL(target.url)
  const header_names = Object.keys(target.headers)
  return { ...NO_TARGET, transport, url: origin + pathname, header_names, has_ca: target.ca !== undefined }
}

/** A change to a tool that has since left the allowlist waits until the tool is back. */
export async function changedPins(store: Store, { id, rules }: Server): Promise<ToolPin[]> {
  return (await store.toolPins.changed(id)).filter(({ tool }) => rules.allowed_tools?.includes(tool) ?? true)
}

export async function serverView(store: Store, server: Server): Promise<ServerView> {
  const { rules, run_id: _run, ended_at: _ended, ...settings } = server
  return {
    ...settings,
    ...targetView(await storedTarget(store, server)),
    ...rules,
    proxy_url: `${await store.settings.get('public_url')}/v1/mcp/servers/${server.id}`,
    health: (await store.servers.health(server.id)) ?? null,
    changed_tools: (await changedPins(store, server)).map(({ tool }) => tool),
  }
}
