import { nearestName } from '../../nearest-name.ts'
import { isClass, isPattern, ToolList } from '../../policy/tool-entries.ts'
import type { Agentfile, AgentServer, Finding } from './agentfile.ts'

/** A server's tools, if the file names them all. */
export const namedTools = ({ rules: { allowed_tools } }: AgentServer): string[] | undefined =>
  allowed_tools && !allowed_tools.some(isPattern) ? allowed_tools : undefined

/**
 * Finds the guards that hold nothing back. One that is nearly a tool's name is an error, since that tool would run
 * unguarded. `toolsOf` gives nothing for a server whose tools are not known.
 */
export function checkGuards(
  { guards }: Pick<Agentfile, 'guards'>,
  toolsOf: (server: AgentServer) => string[] | undefined,
): Finding[] {
  return guards.flatMap(({ entry, field, line, servers }): Finding[] => {
    const listings = servers.map(toolsOf)
    if (isClass(entry) || listings.includes(undefined)) return []
    const tools = listings.flatMap((names) => names ?? [])
    const list = new ToolList([entry], { server: { id: '', name: '' }, isServersOwn: true, isGuard: true })
    if (tools.some((name) => list.match(name))) return []
    const meant = nearestName(entry.replaceAll('*', ''), tools)
    const message = `${field} has "${entry}", which is in no server's tools${meant ? `; did you mean "${meant}"?` : '.'}`
    return [{ severity: meant ? 'error' : 'warning', line, message }]
  })
}
