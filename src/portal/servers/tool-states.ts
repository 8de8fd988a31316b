/** What a choice of rules would make of each of a server's tools, by the gateway's own matching. */
import type { ServerDetails, ToolView } from '../../admin/servers/show.ts'
import { UNKNOWN_TOOL } from '../../policy/known-tool.ts'
import type { Rules } from '../../policy/rules.ts'
import { ToolList } from '../../policy/tool-entries.ts'

export type Choice = Pick<Rules, 'allowed_tools' | 'require_approval_for'>

export interface ToolState extends Partial<Pick<ToolView, 'description' | 'fp'>> {
  name: string
  isMissing: boolean
  isAllowed: boolean
  /** These three are the entries that take it in. */
  allowedBy?: string
  gatedBy?: string
  deniedBy?: string
  /** Its classes, and its labels if the server has any of its own. */
  traits: string[]
}

/** The tools that the rules name are listed too, so that they can be unticked. */
export function toolStates(server: ServerDetails, choice: Choice): ToolState[] {
  const listOf = (entries: string[] | null | undefined, isGuard: boolean): ToolList =>
    new ToolList(entries ?? [], { server, isServersOwn: true, isGuard })
  const allowed = listOf(choice.allowed_tools, false)
  const gated = listOf(choice.require_approval_for, true)
  const denied = listOf(server.denied_tools, true)
  const listed = new Map(server.definitions.map((tool) => [tool.name, tool]))
  const named = listOf([...(server.allowed_tools ?? []), ...server.require_approval_for], false).names.keys()
  const hasLabels = Boolean(server.private_tools ?? server.untrusted_tools ?? server.outbound_tools)

  return [...new Set([...listed.keys(), ...named])].map((name) => {
    const tool = listed.get(name)
    const known = { ...UNKNOWN_TOOL, ...(tool && { classes: tool.classes, possibleClasses: tool.possible_classes }) }
    const allowedBy = allowed.match(name, known)
    return {
      name,
      description: tool?.description,
      fp: tool?.fp,
      isMissing: listed.size > 0 && !tool,
      isAllowed: choice.allowed_tools === null || allowedBy !== undefined,
      allowedBy,
      gatedBy: gated.match(name, known),
      deniedBy: denied.match(name, known),
      traits: tool ? [...tool.classes.map((one) => one.slice(1)), ...(hasLabels ? tool.labels : [])] : [],
    }
  })
}
