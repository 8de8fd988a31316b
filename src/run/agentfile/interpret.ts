/** Turns the fields of an Agentfile into what a run needs, and finds where they contradict each other. */
import { NO_RULES, type Rules } from '../../policy/rules.ts'
import {
  type Agentfile,
  type AgentServer,
  type Credential,
  type Guard,
  type HumanGates,
  urlVariable,
} from './agentfile.ts'
import { fieldName, type Path } from './document.ts'
import { AGENT_NAME, type Written } from './schema.ts'

const DEFAULT_APPROVAL_SECONDS = 300
const LABELS = ['private', 'untrusted', 'outbound'] as const
type Label = (typeof LABELS)[number]

/** In an Agentfile, `server/` is a server's id there. */
const splitOffServer = (entry: string): [server: string | undefined, tool: string] =>
  entry.includes('/') ? (entry.split('/') as [string, string]) : [undefined, entry]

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
  const gates = gatesOf(file, report)
  const hostLine = (at: number): number => report.lineOf(['sandbox', 'network', 'allowed_hosts', at])
  return {
    name,
    command: sandbox?.command?.length ? sandbox.command : undefined,
    allowedHosts: sandbox?.network?.allowed_hosts?.map((rule, at) => ({ ...rule, line: hostLine(at) })) ?? [],
    env: sandbox?.env ?? {},
    mounts: sandbox?.mounts ?? [],
    servers,
    guards: addGuards(file, servers, report),
    flow: file.mcp?.flow,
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
    const own = (list: 'tools' | Label): string[] | undefined =>
      entry[list]?.map((text, index) => {
        const [server, tool] = splitOffServer(text)
        if (server !== undefined && server !== id) fail([...path, list, index], 'names another server')
        return tool
      })
    const secrets = [entry.secrets, mcp?.secrets].includes('block') ? 'block' : (entry.secrets ?? mcp?.secrets)
    const rules: Rules = {
      ...NO_RULES,
      ...(secrets && { secrets }),
      allowed_tools: own('tools') ?? null,
      allowed_prompts: entry.prompts ?? null,
      allowed_resources: entry.resources ?? null,
    }
    const common = { id, rules, line: lineOf([...path, use === undefined ? 'url' : 'use']) }
    if (use === undefined) {
      if (!url) fail(path, 'needs a "url", or "use" with a registered server')
      const labels = Object.fromEntries(LABELS.flatMap((label) => (entry[label] ? [[label, own(label)]] : [])))
      const settings = { labels, meters: entry.pricing?.meters }
      return url
        ? [{ ...common, url, authHeaderEnv: entry.auth_header_env, priceMicroUsd: entry.price_usd, settings }]
        : []
    }
    for (const field of ['url', 'auth_header_env', 'price_usd', 'pricing', ...LABELS]) {
      if (field in entry) fail([...path, field], 'cannot stand beside "use", which takes it from the registered server')
    }
    return [{ ...common, use }]
  })
}

/** Puts each entry of the deny and approval lists into the rules of the servers that it is for. Labels are there already. */
function addGuards({ mcp, human_gates: gates }: Written, all: AgentServer[], { fail, lineOf }: Reporter): Guard[] {
  const guards: Guard[] = []
  function add(
    path: Path,
    entries: string[] = [],
    among: AgentServer[],
    to?: 'denied_tools' | 'require_approval_for',
  ): void {
    for (const [at, text] of entries.entries()) {
      const [id, entry] = splitOffServer(text)
      const servers = among.filter((server) => id === undefined || server.id === id)
      if (to && id !== undefined && servers.length === 0)
        fail([...path, at], `names "${id}", which is not the id of a server that it can be for`)
      else guards.push({ entry, field: fieldName(path), line: lineOf([...path, at]), servers })
      if (to) for (const { rules } of servers) rules[to] = [...(rules[to] ?? []), entry]
    }
  }
  if (gates?.enabled !== false)
    add(['human_gates', 'require_approval_for'], gates?.require_approval_for, all, 'require_approval_for')
  add(['mcp', 'deny'], mcp?.deny, all, 'denied_tools')
  for (const [at, written] of (mcp?.servers ?? []).entries()) {
    const own = all.filter(({ id }) => id === written.id)
    add(['mcp', 'servers', at, 'deny'], written.deny, own, 'denied_tools')
    for (const label of LABELS) add(['mcp', 'servers', at, label], written[label], own)
  }
  return guards
}

function gatesOf({ human_gates = {} }: Written, { warn }: Reporter): HumanGates {
  const { require_approval_for: tools = [], enabled = true, notify = [] } = human_gates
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
