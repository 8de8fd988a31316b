/** Holds rules against the tools on record, since an entry that matches nothing does nothing. */
import { nearestName, nearestNames } from '../nearest-name.ts'
import { foldCase } from '../wire/fold-case.ts'
import { FLOW_LABELS } from './flow.ts'
import { FlowLabels, type LabelledServer } from './flow-labels.ts'
import type { KnownTool, KnownTools } from './known-tool.ts'
import type { Rules } from './rules.ts'
import { isClass, isPattern, splitEntry, ToolList } from './tool-entries.ts'

export interface Listing {
  server: LabelledServer & { rules: Rules }
  /** Empty while nothing is known of the server. */
  tools: KnownTools
}

/** An entry that holds tools back. */
export interface Guard {
  entry: string
  /** It applies only to tools with this argument. */
  argument?: string
}

type Found = [label: string, tool: KnownTool]

const MAX_NAMED = 12

export function guardsOf(rules: Rules, labels: Record<string, string[] | undefined> = {}): Guard[] {
  const entries = [rules.denied_tools, rules.require_approval_for, ...Object.values(labels)].flatMap(
    (list) => list ?? [],
  )
  return [
    ...entries.map((entry) => ({ entry })),
    ...rules.argument_rules.map(({ tool, when_argument }) => ({ entry: tool, argument: when_argument })),
  ]
}

const some = (names: string[]): string =>
  names.slice(0, MAX_NAMED).join(', ') + (names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '')

const declares = (tool: KnownTool, argument: string): boolean =>
  tool.arguments.some((name) => foldCase(name) === foldCase(argument))

export class RuleReview {
  readonly #listings: Listing[]
  readonly #isServersOwn: boolean

  /** For a server's own rules, give its listing alone. */
  constructor(listings: Listing[], isServersOwn: boolean) {
    this.#listings = listings
    this.#isServersOwn = isServersOwn
  }

  /** Why a guard holds nothing back, if that is so and can be known. */
  faultOf({ entry, argument }: Guard): string | undefined {
    const [prefix] = splitEntry(entry)
    const named = this.#listings.filter(({ server }) => server.name === prefix || server.id === prefix)
    if ((named.length > 0 ? named : this.#listings).every(({ tools }) => tools.size === 0)) return undefined
    const found = this.#matches(entry, true)
    if (found.length === 0) {
      // A class cannot be misspelt, and is worth having for the tools to come.
      if (isClass(entry) && (prefix === undefined || named.length > 0)) return undefined
      return `"${entry}" matches no known tool${this.#hint(entry)}`
    }
    if (argument === undefined || found.some(([, tool]) => declares(tool, argument))) return undefined
    const meant = nearestName(argument, [...new Set(found.flatMap(([, tool]) => tool.arguments))])
    return `no known tool that "${entry}" matches has the argument "${argument}"${meant ? ` (did you mean ${meant}?)` : ''}`
  }

  /** What whoever saves these rules should know. `before` is what they replace. */
  notes(rules: Rules, before: Rules | undefined): string[] {
    const isKnown = this.#listings.some(({ tools }) => tools.size > 0)
    const idle = (isKnown ? (rules.allowed_tools ?? []) : []).filter(
      (entry) => this.#matches(entry, false).length === 0,
    )
    const isNew = (name: keyof Rules): boolean => JSON.stringify(rules[name]) !== JSON.stringify(before?.[name])
    return [
      ...idle.slice(0, MAX_NAMED).map((entry) => `"${entry}" permits no known tool${this.#hint(entry)}.`),
      ...(isNew('argument_rules') && !rules.paths_under ? this.#missedPaths(rules) : []),
      ...(rules.flow && !before?.flow ? this.#labelsInForce() : []),
      ...(isNew('paths_under') && rules.paths_under ? [this.#takenPaths(rules)] : []),
    ]
  }

  /** The permitted tools with paths that a rule for one path argument leaves free. */
  #missedPaths(rules: Rules): string[] {
    const permitted = this.#permitted(rules)
    const ruled = new Set<string>()
    let isForPaths = false
    for (const { tool: entry, schema, when_argument } of rules.argument_rules) {
      const names = Object.keys(schema.properties ?? {})
      for (const [label, tool] of this.#matches(entry, true)) {
        isForPaths ||= when_argument !== undefined && tool.paths.includes(when_argument)
        for (const name of names) ruled.add(`${label}.${name}`)
      }
    }
    const missed = permitted.flatMap(([label, { paths }]) => {
      const free = paths.filter((name) => !ruled.has(`${label}.${name}`))
      return free.length > 0 ? `${label} (${free.join(', ')})` : []
    })
    if (!isForPaths || missed.length === 0) return []
    return [
      `These permitted tools take paths that no rule covers: ${missed.join(', ')}. --paths-under covers them all.`,
    ]
  }

  #labelsInForce(): string[] {
    return this.#listings.map(({ server, tools }) => {
      const labels = new FlowLabels(server, tools)
      const permits = toolFilter(server, server.rules, true)
      const names = [...tools].flatMap(([name, tool]) => (permits(name, tool) ? name : []))
      const lists = FLOW_LABELS.map((label) => {
        const having = names.filter((name) => labels.ofTool(name).includes(label))
        const list = having.length > 1 && having.length === names.length ? `all ${names.length} tools` : some(having)
        return `${label}: ${list || 'none'}`
      })
      const inForce = tools.size > 0 ? lists.join('; ') : 'its tools are not known yet'
      return `The flow rule's labels on "${server.name}" (${inForce}) are now in force.`
    })
  }

  #takenPaths(rules: Rules): string {
    const taken = this.#permitted(rules).flatMap(([label, { paths }]) =>
      paths.length > 0 ? `${label} (${paths.join(', ')})` : [],
    )
    return `These arguments are taken for paths: ${taken.join(', ') || 'none that a known tool declares'}.`
  }

  #permitted(rules: Rules): Found[] {
    return this.#listings.flatMap(({ server, tools }) => {
      const tests = [toolFilter(server, server.rules, true), toolFilter(server, rules, this.#isServersOwn)]
      return [...tools].flatMap(([name, tool]): Found[] =>
        tests.every((permits) => permits(name, tool)) ? [[this.#label(server, name), tool]] : [],
      )
    })
  }

  #matches(entry: string, isGuard: boolean): Found[] {
    return this.#listings.flatMap(({ server, tools }) => {
      const list = new ToolList([entry], { server, isServersOwn: this.#isServersOwn, isGuard })
      const candidates = list.hasOnlyNames ? list.names.keys() : tools.keys()
      return [...candidates].flatMap((name): Found[] => {
        const tool = tools.get(name)
        return tool && list.match(name, tool) ? [[this.#label(server, name), tool]] : []
      })
    })
  }

  #label(server: Listing['server'], tool: string): string {
    return this.#isServersOwn ? tool : `${server.name}/${tool}`
  }

  #hint(entry: string): string {
    // Clients of the one URL show a tool as server__tool, so that is what people copy.
    const [prefix, tool] = splitEntry(entry.includes('/') ? entry : entry.replace('__', '/'))
    const meant = this.#listings.flatMap(({ server, tools }) => {
      const isOtherServer = prefix !== undefined && prefix !== server.name
      const nearest = isPattern(tool) && isOtherServer ? undefined : nearestName(tool, [...tools.keys()])
      return nearest === undefined ? [] : prefix === undefined ? nearest : this.#label(server, nearest)
    })
    if (meant.length > 0) return ` (did you mean ${some([...new Set(meant)])}?)`
    const server =
      prefix &&
      nearestName(
        prefix,
        this.#listings.map(({ server }) => server.name),
      )
    if (server && server !== prefix) return ` (did you mean ${server}/${tool}?)`
    const names = new Set(this.#listings.flatMap(({ tools }) => [...tools.keys()]))
    return ` (the nearest are ${nearestNames(tool, [...names], 3).join(', ')})`
  }
}

/** Whether one set of rules lets a tool of this server be listed and called. */
export function toolFilter(
  server: { id: string; name: string },
  { allowed_tools, denied_tools = [] }: Rules,
  isServersOwn: boolean,
): (name: string, tool?: KnownTool) => boolean {
  const allowed = allowed_tools && new ToolList(allowed_tools, { server, isServersOwn, isGuard: false })
  const denied = new ToolList(denied_tools, { server, isServersOwn, isGuard: true })
  return (name, tool) => (!allowed || allowed.match(name, tool) !== undefined) && !denied.match(name, tool)
}
