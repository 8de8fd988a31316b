/** What a client's settings say about one of its servers. They go by the entry's name, so a move would lose them. */

export type Restriction =
  | { effect: 'deny' | 'ask'; covers(tool: string): boolean }
  /** `off`: the client does not use the server. `unkept`: it does, under a rule that the gateway has no form of. */
  | { effect: 'off' | 'unkept'; reason: string }
  /** The project has a server of its own by that name. */
  | { effect: 'replaced' }

export const off = (reason: string): Restriction => ({ effect: 'off', reason })

export const unkept = (what: string): Restriction => ({
  effect: 'unkept',
  reason: `${what}, which the gateway cannot carry over.`,
})

export const onTools = (effect: 'deny' | 'ask', tools: unknown[]): Restriction[] =>
  tools.length > 0 ? [{ effect, covers: (tool) => tools.some((pattern) => globMatches(String(pattern), tool)) }] : []

export function globMatches(pattern: string, text: string): boolean {
  const escaped = pattern.replace(/[^\w*?]/g, '\\$&')
  return new RegExp(`^${escaped.replace(/\*+/g, '.*').replaceAll('?', '.')}$`, 's').test(text)
}

/** A name as clients write it for a model. */
export const modelName = (name: string): string => name.replace(/[^\w-]/g, '_')

/** Whether some name that starts with `prefix` could match. */
export function couldMatch(pattern: string, prefix: string): boolean {
  const [head = ''] = pattern.split(/[*?]/)
  return head.startsWith(prefix) || (head !== pattern && prefix.startsWith(head))
}

/** A rule on names that the client makes of `prefixOf(server)` and the tool's own name. */
export function onPrefixedTools(
  effect: 'deny' | 'ask',
  pattern: string,
  server: string,
  prefixOf: (server: string) => string,
): Restriction[] {
  const prefix = prefixOf(server)
  // The client goes on asking about a call if its rule covers every server, and once is enough.
  if (!couldMatch(pattern, prefix) || (effect === 'ask' && globMatches(pattern, prefixOf('sablegw')))) return []
  return [{ effect, covers: (tool) => [tool, modelName(tool)].some((name) => globMatches(pattern, prefix + name)) }]
}

/** Why a server with these restrictions cannot be taken, if it cannot. */
export const obstacleIn = (restrictions: Restriction[]): string | undefined =>
  restrictions.flatMap((restriction) => ('reason' in restriction ? restriction.reason : []))[0]

export function sortTools(
  tools: string[],
  restrictions: Restriction[],
): Record<'denied' | 'permitted' | 'asked', string[]> {
  const has = (effect: 'deny' | 'ask', tool: string): boolean =>
    restrictions.some((restriction) => restriction.effect === effect && restriction.covers(tool))
  const permitted = tools.filter((tool) => !has('deny', tool))
  return {
    denied: tools.filter((tool) => has('deny', tool)),
    permitted,
    asked: permitted.filter((tool) => has('ask', tool)),
  }
}
