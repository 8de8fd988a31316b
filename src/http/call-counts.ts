import type { Report } from '../gateway/report.ts'
import type { Server } from '../store/registry/entities.ts'

/** Upper bounds, in milliseconds. The last bucket of a histogram has none. */
export const LATENCY_BOUNDS: number[] = [5, 25, 100, 250, 1000, 2500, 10_000, 60_000]

/** Agents and Agentfiles choose names, so past these numbers they share one label. */
export const MAX_SERVER_LABELS = 100
export const MAX_TOOL_LABELS = 500
const OTHER = '(other)'

type Tally = Map<string, number>

export interface ServerCounts {
  /** By tool, then by status. */
  calls: Map<string, Tally>
  /** By code. */
  refusals: Tally
  costMicroUsd: number
  latencyMs: number
  /** Not cumulative. */
  latencyBuckets: number[]
}

const addOne = (tally: Tally, name: string): unknown => tally.set(name, (tally.get(name) ?? 0) + 1)

/** What this process has answered since it started. It runs on every call, so it only adds to plain maps. */
export class CallCounts {
  /** By name, which is empty for a refusal that reached no server. */
  readonly servers: Map<string, ServerCounts> = new Map()
  #toolLabels = 0

  add({ server, subject = '', status, refusal, latencyMs = 0, costMicroUsd = 0 }: Report): void {
    const counts = this.#ofServer(server?.name ?? '')
    if (status === 'refused') return void addOne(counts.refusals, refusal?.code ?? '')
    addOne(counts.calls.get(subject) ?? this.#newTool(counts, server, subject, status), status)
    counts.costMicroUsd += costMicroUsd
    counts.latencyMs += latencyMs
    let bucket = 0
    while (latencyMs > (LATENCY_BOUNDS[bucket] ?? latencyMs)) bucket++
    ;(counts.latencyBuckets[bucket] as number)++
  }

  #ofServer(name: string): ServerCounts {
    const label = this.servers.size < MAX_SERVER_LABELS || this.servers.has(name) ? name : OTHER
    let counts = this.servers.get(label)
    if (!counts) {
      const latencyBuckets = new Array<number>(LATENCY_BOUNDS.length + 1).fill(0)
      counts = { calls: new Map(), refusals: new Map(), costMicroUsd: 0, latencyMs: 0, latencyBuckets }
      this.servers.set(label, counts)
    }
    return counts
  }

  /** A name earns a label by being in the allowlist or by working once, so made-up names do not use the labels up. */
  #newTool({ calls }: ServerCounts, server: Server | undefined, tool: string, status: string): Tally {
    const isReal = status === 'ok' || server?.rules.allowed_tools?.includes(tool)
    const label = isReal && this.#toolLabels++ < MAX_TOOL_LABELS ? tool : OTHER
    const tally = calls.get(label) ?? new Map()
    calls.set(label, tally)
    return tally
  }
}
