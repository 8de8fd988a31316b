import type { Rules } from '../../policy/rules.ts'
import type { HostRule } from '../../sandbox/egress/hosts.ts'
import type { Server } from '../../store/registry/entities.ts'

interface ServerEntry {
  id: string
  line: number
  rules: Rules
}

interface DeclaredServer extends ServerEntry {
  url: URL
  authHeaderEnv: string | undefined
  priceMicroUsd: number | undefined
  settings: Pick<Server, 'labels' | 'meters'>
}

interface UsedServer extends ServerEntry {
  /** The name or id of a registered server. */
  use: string
}

export type AgentServer = DeclaredServer | UsedServer

export interface AllowedHost extends HostRule {
  line: number
}

export interface Credential {
  /** What the agent calls it. */
  name: string
  /** The operator's variable that holds it. */
  source: string
}

export interface HumanGates {
  tools: string[]
  timeoutSeconds: number
  onTimeout: 'abort' | 'proceed'
  webhookEnv: string | undefined
}

/** An entry that holds tools back, without the `server/` that it may have been written with. */
export interface Guard {
  entry: string
  field: string
  line: number
  servers: AgentServer[]
}

/** In micro-USD. */
interface Spending {
  run: number | undefined
  day: number | undefined
  month: number | undefined
}

/** What a valid Agentfile asks for. */
export interface Agentfile {
  name: string
  command: string[] | undefined
  /** Plain variables, whose values are in the file. */
  env: Record<string, string>
  /** As `--mount` takes them. */
  mounts: string[]
  servers: AgentServer[]
  guards: Guard[]
  /** It spans all the servers, so it is no one server's rule. */
  flow: Rules['flow']
  allowedHosts: AllowedHost[]
  credentials: Credential[]
  gates: HumanGates
  spending: Spending
  maxDurationSeconds: number | undefined
}

/** An error stops a run; a warning does not. Neither quotes a URL. */
export interface Finding {
  severity: 'error' | 'warning'
  line: number
  message: string
}

export const urlVariable = (serverId: string): string =>
  `CONSTLE_MCP_${serverId.toUpperCase().replaceAll('-', '_')}_URL`
