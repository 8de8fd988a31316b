/** Turns the fields of an Agentfile into what a run needs, and finds where they contradict each other. */
import { NO_RULES } from '../../policy/rules.ts'
import { type Agentfile, type AgentServer, type Credential, type HumanGates, urlVariable } from './agentfile.ts'
import type { Path } from './document.ts'
import { AGENT_NAME, type Written } from './schema.ts'

const DEFAULT_APPROVAL_SECONDS = 300

export interface Reporter {
  lineOf(path: Path): number
  fail(path: Path, problem: string): void
  warn(path: Path, problem: string): void
}

export function interpret(file: Written, defaultName: string, report: Reporter): Agentfile {
  const { identity, sandbox, spending } = file
  const name = identity?.name ?? defaultName
  if (!AGENT_NAME.test(name)) report.fail([], 'needs an identity.name, as its own name will not do')
  const servers = serversOf(file, report)
  const gates = gatesOf(file, servers, report)
  const hostLine = (at: number): number => report.lineOf(['sandbox', 'network', 'allowed_hosts', at])
  return {
    name,
    command: sandbox?.command?.length ? sandbox.command : undefined,
    allowedHosts: sandbox?.network?.allowed_hosts?.map((rule, at) => ({ ...rule, line: hostLine(at) })) ?? [],
    env: sandbox?.env ?? {},
    mounts: sandbox?.mounts ?? [],
    servers,
    credentials: credentialsOf(file, report),
    gates,
    spending: { run: spending?.max_per_run_usd, day: spending?.max_per_day_usd, month: spending?.max_per_month_usd },
    maxDurationSeconds: file.limits?.max_duration_seconds || undefined,
  }
}

function serversOf({ mcp }: Written, { fail, lineOf }: Reporter): AgentServer[] {
  return (mcp?.servers ?? []).flatMap((entry, at, all): AgentServer[] => {
    const { id, url, use } = entry
    const path = ['mcp', 'servers', at]
    const first = all.findIndex((other) => urlVariable(other.id) === urlVariable(id))
    if (first < at) {
      const [earlier, line] = [all[first]?.id, lineOf(['mcp', 'servers', first, 'id'])]
      const clash = `"${id}" gives the same variable as "${earlier}" on line ${line}, ${urlVariable(id)}`
      fail([...path, 'id'], earlier === id ? `repeats the id "${id}" of line ${line}` : clash)
    }
    const rules = {
      ...NO_RULES,
      allowed_tools: entry.tools ?? null,
      allowed_prompts: entry.prompts ?? null,
      allowed_resources: entry.resources ?? null,
    }
    const common = { id, rules, line: lineOf([...path, use === undefined ? 'url' : 'use']) }
    if (use === undefined) {
      if (!url) fail(path, 'needs a "url", or "use" with a registered server')
      return url ? [{ ...common, url, authHeaderEnv: entry.auth_header_env, priceMicroUsd: entry.price_usd }] : []
    }
    for (const field of ['url', 'auth_header_env', 'price_usd']) {
      if (field in entry) fail([...path, field], 'cannot stand beside "use", which takes it from the registered server')
    }
    return [{ ...common, use }]
  })
}

function gatesOf({ human_gates = {} }: Written, servers: AgentServer[], { warn }: Reporter): HumanGates {
  const { require_approval_for: tools = [], enabled = true, notify = [] } = human_gates
  for (const [at, tool] of tools.entries()) {
    const isOffered = servers.some(({ rules }) => rules.allowed_tools?.includes(tool) ?? true)
    if (!isOffered) warn(['human_gates', 'require_approval_for', at], `gates "${tool}", which is in no server's tools`)
  }
  if (!enabled && tools.length > 0)
    warn(['human_gates', 'enabled'], 'is false, so require_approval_for is not enforced')
  if (notify.length > 1) warn(['human_gates', 'notify', 1], 'is accepted but not used: only the first webhook is')
  return {
    tools: enabled ? tools : [],
    timeoutSeconds: human_gates.approval_timeout_seconds || DEFAULT_APPROVAL_SECONDS,
    onTimeout: human_gates.on_timeout ?? 'abort',
    webhookEnv: notify[0]?.url_secret_ref,
  }
}

function credentialsOf({ credentials = [], mcp, human_gates, sandbox }: Written, { fail }: Reporter): Credential[] {
  const withheld = [
    human_gates?.notify?.[0]?.url_secret_ref,
    ...(mcp?.servers ?? []).map((each) => each.auth_header_env),
  ]
  const seen = new Set(Object.keys(sandbox?.env ?? {}).map((name) => name.toUpperCase()))
  return credentials.map(({ name, secret_ref: source = name }, at) => {
    if (seen.has(name.toUpperCase())) fail(['credentials', at], `repeats the name ${name}`)
    if (withheld.includes(source))
      fail(['credentials', at], `would hand the agent ${source}, which only the gate may hold`)
    seen.add(name.toUpperCase())
    return { name, source }
  })
}
