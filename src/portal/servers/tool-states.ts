/** What a server's rules make of each of its tools, by the gateway's own matching. */

import type { RecordedTool } from '../../admin/servers/recorded-tools.ts'
import type { TestResult } from '../../admin/servers/test.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import type { FlowLabel } from '../../policy/flow.ts'
import { FlowLabels } from '../../policy/flow-labels.ts'
import { type ToolClass, UNKNOWN_TOOL } from '../../policy/known-tool.ts'
import type { Rules } from '../../policy/rules.ts'
import { ToolList } from '../../policy/tool-entries.ts'

export type Choice = Pick<Rules, 'allowed_tools' | 'require_approval_for'>

export interface Offered {
  /** From the server itself, or else from the record. */
  definitions: TestResult['definitions']
  isLive: boolean
  recorded: RecordedTool[]
}

export interface ToolState extends Partial<Offered['definitions'][0]> {
  name: string
  isMissing: boolean
  isAllowed: boolean
  /** These three are the entries that take it in. */
  allowedBy?: string
  gatedBy?: string
  deniedBy?: string
  classes: ToolClass[]
  /** Only on a server that has labels of its own. */
  labels: FlowLabel[]
}

/** The tools that the rules name are listed too, so that they can be unticked. */
export function toolStates(
  server: ServerView,
  choice: Choice,
  { definitions, isLive, recorded }: Offered,
): ToolState[] {
  const listOf = (entries: string[] | null | undefined, isGuard: boolean): ToolList =>
    new ToolList(entries ?? [], { server, isServersOwn: true, isGuard })
  const allowed = listOf(choice.allowed_tools, false)
  const gated = listOf(choice.require_approval_for, true)
  const denied = listOf(server.denied_tools, true)
  const known = new Map(recorded.map((tool) => [tool.name, tool]))
  const defined = new Map(definitions.map((tool) => [tool.name, tool]))
  const { private_tools, untrusted_tools, outbound_tools } = server
  const labels = {
    private: private_tools ?? undefined,
    untrusted: untrusted_tools ?? undefined,
    outbound: outbound_tools ?? undefined,
  }
  const flow = Object.values(labels).some(Boolean) ? new FlowLabels({ ...server, labels }, known) : undefined
  const named = [listOf(server.allowed_tools, false), listOf(server.require_approval_for, false), allowed].flatMap(
    ({ names }) => [...names.keys()],
  )

  return [...new Set([...defined.keys(), ...named])].map((name) => {
    const tool = known.get(name) ?? UNKNOWN_TOOL
    const allowedBy = allowed.match(name, tool)
    return {
      name,
      ...defined.get(name),
      isMissing: isLive && !defined.has(name),
      isAllowed: choice.allowed_tools === null || allowedBy !== undefined,
      allowedBy,
      gatedBy: gated.match(name, tool),
      deniedBy: denied.match(name, tool),
      classes: known.has(name)
        ? tool.possibleClasses.filter((one) => one !== '@read-only' || tool.classes.includes(one))
        : [],
      labels: flow?.ofTool(name) ?? [],
    }
  })
}
