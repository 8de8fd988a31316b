import type { Rules } from '../../policy/rules.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { guardedTools } from './fields.ts'

/** The tools that could be called on a server, as far as is known without asking it. */
const knownTools = (store: Store, server: Server): string[] =>
  server.rules.allowed_tools ?? store.toolPins.of(server.id).map(({ tool }) => tool)

function warningAbout(entries: string[], known: string[], where: string): string[] {
  const knownSet = new Set(known)
  const unknown = [...new Set(entries)].filter((entry) => !knownSet.has(entry))
  if (unknown.length === 0) return []
  // Clients of the one URL show a tool as server__tool, so that is what people copy.
  const meant = unknown.map((entry) => entry.replace('__', '/')).filter((entry) => knownSet.has(entry))
  const remedy = meant.length > 0 ? `write ${meant.join(', ')}` : 'check the spelling'
  return [`${unknown.join(', ')}: not a known, permitted tool of ${where}; ${remedy}.`]
}

/** A misspelt name in a rule would otherwise pass unnoticed, and leave the real tool unguarded. */
function warnOfUnknownTools(store: Store, rules: Rules): string[] {
  const entries = [...(rules.allowed_tools ?? []), ...guardedTools(rules)]
  const known = (entries.length > 0 ? store.servers.registered() : []).flatMap((server) =>
    knownTools(store, server).flatMap((tool) => [tool, `${server.name}/${tool}`, `${server.id}/${tool}`]),
  )
  return warningAbout(entries, known, 'any server')
}

/** The same for a server's own rules and prices. */
export function warnOfUnknownServerTools(store: Store, server: Server): string[] {
  const entries = [...guardedTools(server.rules), ...Object.keys(server.tool_prices)]
  return warningAbout(entries, knownTools(store, server), `"${server.name}"`)
}

export type Warned<View> = View & { warnings: string[] }

export function warned<View extends Rules>(store: Store, view: View): Warned<View> {
  return { ...view, warnings: warnOfUnknownTools(store, view) }
}
