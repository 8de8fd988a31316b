import type { Topic } from '../../store/peers/peers.ts'
import type { JsonNode } from '../../wire/json.ts'
import type { Content, Report } from '../report.ts'

/** A call, read or refusal that has just ended. */
export interface LiveCall {
  at: string
  key: string | null
  server: string | null
  /** The tool, or else the method. */
  tool: string | null
  status: string
  /** With `message`, what the agent was told, if the gateway refused or the server failed. */
  code: string | null
  message: string | null
  request_id: string | null
  latency_ms: number | null
  cost_micro_usd: number | null
  /** JSON text, cut short where it is long. Only in a full view. */
  arguments_json?: string
  result_json?: string
}

export interface LiveCallsRequest {
  /** How many calls each process had seen at the last look. */
  after: Record<string, number>
  full: boolean
}

export interface LiveCallsPage {
  calls: LiveCall[]
  seen: number
  /** Those that came faster than they were read. */
  skipped: number
}

export const LIVE_CALLS: Topic<LiveCallsRequest, LiveCallsPage> = { name: 'live-calls' }

/** Nothing is kept unless someone has looked within this long. */
const WATCHED_MS = 5000
const MAX_CALLS = 2000
const MAX_TEXT_BYTES = 64 << 10
const MAX_KEPT_LENGTH = 8 << 20
const OWN_SECRET = /sk-sable_[\w-]+|sable-[a-z-]+_[\w-]{43}/g

const lengthOf = (call: LiveCall): number => (call.arguments_json?.length ?? 0) + (call.result_json?.length ?? 0)

/** The latest calls of this process, in memory, for as long as `tail` is watching. */
export class LiveCalls {
  #calls: LiveCall[] = []
  #seen = 0
  #length = 0
  #watchers: { plain?: NodeJS.Timeout; full?: NodeJS.Timeout } = {}

  add({ agent, server, subject, status, refusal, ...report }: Report, content: Content | undefined): void {
    const call: LiveCall = {
      at: new Date().toISOString(),
      key: agent?.key.name ?? null,
      server: server?.name ?? null,
      tool: subject ?? null,
      status,
      code: refusal?.code ?? null,
      message: refusal?.message ?? null,
      request_id: report.requestId ?? null,
      latency_ms: report.latencyMs ?? null,
      cost_micro_usd: report.costMicroUsd ?? null,
      ...(this.#watchers.full && content && textsOf(content)),
    }
    this.#seen++
    this.#length += lengthOf(call)
    this.#calls.push(call)
    while (this.#calls.length > MAX_CALLS || this.#length > MAX_KEPT_LENGTH)
      this.#length -= lengthOf(this.#calls.shift() as LiveCall)
  }

  get isWatched(): boolean {
    return this.#watchers.plain !== undefined
  }

  /** With no `after`, it starts from now. */
  read(after: number | undefined, full: boolean): LiveCallsPage {
    this.#watch('plain')
    if (full) this.#watch('full')
    const due = this.#seen - (after ?? this.#seen)
    const calls = due > 0 ? this.#calls.slice(-due) : []
    const shown = full ? calls : calls.map(({ arguments_json: _arguments, result_json: _result, ...call }) => call)
    return { calls: shown, seen: this.#seen, skipped: Math.max(due - calls.length, 0) }
  }

  #watch(view: 'plain' | 'full'): void {
    clearTimeout(this.#watchers[view])
    this.#watchers[view] = setTimeout(() => {
      this.#watchers[view] = undefined
      this.#calls = []
      this.#length = 0
    }, WATCHED_MS).unref()
  }
}

/** Without the server's credentials, which only its grant knows. So a request that got no grant shows nothing. */
function textsOf({ request: { tool, params, message }, upstream, response }: Content): Partial<LiveCall> {
  function textOf(node: JsonNode | undefined): string | undefined {
    if (!node || !upstream) return undefined
    const bytes = upstream.scrub(Buffer.from(node.bytes()))
    const text = bytes.toString('utf8', 0, MAX_TEXT_BYTES).replace(OWN_SECRET, '[sealed]')
    return bytes.length > MAX_TEXT_BYTES ? `${text}… (${bytes.length} bytes in all)` : text
  }
  return {
    arguments_json: textOf(tool ? params.arguments : message?.node.get('params')),
    result_json: textOf(response?.body),
  }
}
