import { declaredPaths, type JsonSchema } from './path-arguments.ts'

export const TOOL_CLASSES = ['@read-only', '@destructive', '@open-world'] as const
export type ToolClass = (typeof TOOL_CLASSES)[number]

/** As a server lists it, so nothing in it can be trusted to have its type. */
export interface ToolDefinition {
  description?: unknown
  annotations?: { readOnlyHint?: unknown; destructiveHint?: unknown; openWorldHint?: unknown } | null
  inputSchema?: JsonSchema | null
}

/** What rules may go by of a tool's definition. */
export interface KnownTool {
  /** The classes that it has both as accepted and as last seen. Allowlists go by these. */
  classes: ToolClass[]
  /** The classes that it has in either. Guards go by these. */
  possibleClasses: ToolClass[]
  arguments: string[]
  /** The names, at any depth, of the arguments that hold paths. */
  paths: string[]
}

/** With the defaults of the MCP specification: a tool that says nothing is destructive and open-world. */
function classesOf({ annotations }: ToolDefinition): ToolClass[] {
  const isReadOnly = annotations?.readOnlyHint === true
  const has: Record<ToolClass, boolean> = {
    '@read-only': isReadOnly,
    '@destructive': !isReadOnly && annotations?.destructiveHint !== false,
    '@open-world': annotations?.openWorldHint !== false,
  }
  return TOOL_CLASSES.filter((name) => has[name])
}

/** A tool that nobody has accepted has the default classes, whatever it says of itself. */
export function knownTool(name: string, accepted: ToolDefinition | null, seen: ToolDefinition): KnownTool {
  const [before, now] = [classesOf(accepted ?? {}), classesOf(accepted ? seen : {})]
  const inEither = (read: (definition: ToolDefinition) => string[]): string[] => [
    ...new Set([...read(accepted ?? {}), ...read(seen)]),
  ]
  return {
    classes: before.filter((one) => now.includes(one)),
    possibleClasses: [...new Set([...before, ...now])],
    arguments: inEither(({ inputSchema }) => Object.keys(inputSchema?.properties ?? {})),
    paths: inEither(({ description, inputSchema }) => declaredPaths(name, description, inputSchema)),
  }
}

/** A server's tools on record, by name. */
export type KnownTools = ReadonlyMap<string, KnownTool>

export const UNKNOWN_TOOL: KnownTool = knownTool('', null, {})
