/** An entry of a tool list is a name, a pattern with `*`, or a class, each with an optional `server/` before it. */
import { nearestName } from '../nearest-name.ts'
import { foldCase } from '../wire/fold-case.ts'
import { type KnownTool, TOOL_CLASSES, type ToolClass, UNKNOWN_TOOL } from './known-tool.ts'
import type { Rules } from './rules.ts'

export const SERVER_NAME: RegExp = /^(?!.*__)[a-z0-9][a-z0-9_-]{0,31}$/

/** The entry that stands for exactly this name. A server chooses its tools' names, so lists made of them need this. */
export const literalEntry = (name: string): string => withoutClass(name.replace(/[\\*]/g, '\\$&'))

/** Makes an `@` that would begin a class stand for itself. */
export const withoutClass = (entry: string): string => entry.replace(/(?<=^|\/)@/g, '\\@')

/** For rules that were stored before there were patterns and classes. */
export function withLiteralEntries(rules: Rules): Rules {
  return {
    ...rules,
    allowed_tools: rules.allowed_tools?.map(literalEntry) ?? null,
    allowed_prompts: rules.allowed_prompts?.map(literalEntry) ?? null,
    require_approval_for: rules.require_approval_for.map(literalEntry),
    argument_rules: rules.argument_rules.map((rule) => ({ ...rule, tool: literalEntry(rule.tool) })),
  }
}

/** Splits off what could be a server's name or id. */
export function splitEntry(entry: string): [server: string | undefined, tool: string] {
  const slash = entry.indexOf('/')
  const prefix = entry.slice(0, Math.max(slash, 0))
  return SERVER_NAME.test(prefix) ? [prefix, entry.slice(slash + 1)] : [undefined, entry]
}

/** The text between the stars, with escapes undone. A name has one part. */
function partsOf(text: string): string[] {
  const parts = ['']
  for (const [token, escaped] of text.matchAll(/\\([\\*@])|[^\\*]+|./gs)) {
    if (token === '*') parts.push('')
    else parts[parts.length - 1] += escaped ?? token
  }
  return parts
}

export const isClass = (entry: string): boolean => splitEntry(entry)[1].startsWith('@')

/** Whether an entry can stand for more than one name. */
export const isPattern = (entry: string): boolean => isClass(entry) || partsOf(entry).length > 1

/** Why an entry cannot be saved, if it cannot. */
export function entryFault(entry: string): string | undefined {
  const [, tool] = splitEntry(entry)
  if (isClass(entry) && !TOOL_CLASSES.includes(tool as ToolClass)) {
    const meant = nearestName(tool, TOOL_CLASSES)
    const remedy = meant ? `did you mean ${meant}?` : `use ${TOOL_CLASSES.join(', ')}, or \\@ for a name`
    return `${JSON.stringify(tool)} is not a class (${remedy})`
  }
  if (entry.startsWith('*/')) return `${JSON.stringify(entry)} has a pattern for its server (for any server, give none)`
  if (partsOf(tool).slice(1, -1).includes('')) return `${JSON.stringify(entry)} has "**" (one * matches any text)`
  return undefined
}

/** Takes each part at its first place, which never needs a second try. */
function fits(name: string, parts: string[]): boolean {
  const [first, last] = [parts[0] as string, parts.at(-1) as string]
  if (!name.startsWith(first)) return false
  let at = first.length
  for (let index = 1; index < parts.length - 1; index++) {
    const part = parts[index] as string
    const found = name.indexOf(part, at)
    if (found < 0) return false
    at = found + part.length
  }
  return name.length - last.length >= at && name.endsWith(last)
}

export interface ListUse {
  server: { id: string; name: string }
  /** In a server's own allowlist, a name with a slash is only ever a tool's name. */
  isServersOwn: boolean
  /** A guard holds tools back, so it applies wherever it might be meant. An allowlist applies only where it surely is. */
  isGuard: boolean
}

/** What an entry says on one server. A tool's own name may hold a slash, so there can be two readings. */
function readingsOf(entry: string, { server, isServersOwn, isGuard }: ListUse): string[] {
  const [prefix, tool] = splitEntry(entry)
  if (prefix === undefined) return [entry]
  const here = prefix === server.name || prefix === server.id ? [tool] : []
  if (isGuard || (isServersOwn && isPattern(entry))) return [entry, ...here]
  return isServersOwn ? [entry] : here
}

/** A list of entries as it applies on one server. */
export class ToolList {
  /** The entries that are names, by the name. */
  readonly names = new Map<string, string>()
  readonly #patterns: [parts: string[], entry: string][] = []
  readonly #classes: [ToolClass, entry: string][] = []
  readonly #isGuard: boolean

  constructor(entries: string[], use: ListUse) {
    this.#isGuard = use.isGuard
    for (const entry of entries) {
      for (const text of readingsOf(entry, use)) {
        const parts = partsOf(text)
        if (text.startsWith('@')) this.#classes.push([text as ToolClass, entry])
        else if (parts.length === 1) this.names.set(parts[0] as string, entry)
        // Some servers ignore case, and would run a guarded tool under another spelling.
        else this.#patterns.push([use.isGuard ? parts.map(foldCase) : parts, entry])
      }
    }
  }

  get hasOnlyNames(): boolean {
    return this.#patterns.length === 0 && this.#classes.length === 0
  }

  /** The entry that takes in this tool, if one does. */
  match(name: string, known: KnownTool = UNKNOWN_TOOL): string | undefined {
    const named = this.names.get(name)
    if (named !== undefined) return named
    for (const [wanted, entry] of this.#classes) {
      if ((this.#isGuard ? known.possibleClasses : known.classes).includes(wanted)) return entry
    }
    if (this.#patterns.length === 0) return undefined
    const spelling = this.#isGuard ? foldCase(name) : name
    return this.#patterns.find(([parts]) => fits(spelling, parts))?.[1]
  }
}
