import { foldCase } from '../wire/fold-case.ts'
import { FLOW_LABELS, type FlowLabel } from './flow.ts'
import type { KnownTools } from './known-tool.ts'
import { ToolList } from './tool-entries.ts'

const DEFAULTS: Record<FlowLabel, string[]> = { outbound: ['@open-world'], private: ['*'], untrusted: ['@open-world'] }

export interface LabelledServer {
  id: string
  name: string
  labels?: Partial<Record<FlowLabel, string[]>>
}

/** What the flow rule takes one server's tools and reads for. */
export class FlowLabels {
  /** The labels that any of the tools has. */
  readonly #ofAny: FlowLabel[]
  readonly #byTool = new Map<string, FlowLabel[]>()
  readonly #lists: [FlowLabel, ToolList][]
  readonly #tools: KnownTools

  constructor(server: LabelledServer, tools: KnownTools) {
    const entries = (label: FlowLabel): string[] => server.labels?.[label] ?? DEFAULTS[label]
    const use = { server, isServersOwn: true, isGuard: true }
    this.#lists = FLOW_LABELS.map((label) => [label, new ToolList(entries(label), use)])
    this.#tools = tools
    for (const name of tools.keys()) this.#byTool.set(name, this.ofTool(name))
    const ofAny = new Set([...this.#byTool.values()].flat())
    this.#ofAny = FLOW_LABELS.filter((label) => (tools.size > 0 ? ofAny.has(label) : entries(label).length > 0))
  }

  /** A prompt or resource has no annotations, so it goes by the tools. Only a URL that may be fetched can carry data out. */
  ofRead(uri = ''): FlowLabel[] {
    const mayBeFetched = URL.canParse(uri) && /^(http|ftp|ws)s?:$/.test(new URL(uri).protocol)
    return this.#ofAny.filter((label) => label !== 'outbound' || mayBeFetched)
  }

  ofTool(name: string): FlowLabel[] {
    const known = this.#tools.get(name)
    // A server that ignores case would take a name that it does not list for one that it does.
    const matches = (list: ToolList): boolean =>
      list.match(name, known) !== undefined ||
      (!known && [...list.names.keys()].some((listed) => foldCase(listed) === foldCase(name)))
    return this.#byTool.get(name) ?? this.#lists.flatMap(([label, list]) => (matches(list) ? label : []))
  }
}
