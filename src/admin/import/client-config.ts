import { basename, dirname, resolve } from 'node:path'
import { getNodeValue, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser'
import { Problem } from '../../problem.ts'

export type Client = 'claude-desktop' | 'claude-code' | 'cursor' | 'vscode'

/** One server as a client's configuration declares it, unchecked. */
export interface Entry {
  key: string
  declared: unknown
  /** The project that it belongs to. */
  folder: string
}

export interface ClientConfig {
  client: Client
  entries: Entry[]
  /** The defaults of VS Code's `${input:ID}`. */
  inputs: Map<unknown, unknown>
}

const membersOf = (value: unknown): Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Record<string, unknown>) : {}

/** The message gives a line and quotes nothing, since the file holds secrets. */
function parse(file: string, text: string): unknown {
  if (text.includes('\0')) throw new Problem('unavailable', `${file} is not UTF-8 text; save it as UTF-8.`)
  const errors: ParseError[] = []
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
  const [first] = errors
  if (!first) return tree && getNodeValue(tree)
  const fault = printParseErrorCode(first.error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase()
  const line = text.slice(0, first.offset).split(/\r\n?|\n/).length
  throw new Problem('unavailable', `${file} is not valid JSON: ${fault} on line ${line}.`)
}

/** Finds the servers in a configuration of Claude Desktop, Claude Code, Cursor or VS Code. */
export function readClientConfig(file: string, bytes: Uint8Array): ClientConfig {
  const root = membersOf(parse(file, new TextDecoder().decode(bytes)))
  const parent = dirname(resolve(file))
  const folder = ['.vscode', '.cursor'].includes(basename(parent)) ? dirname(parent) : parent
  const entriesOf = (servers: unknown, folder: string): Entry[] =>
    Object.entries(membersOf(servers)).map(([key, declared]) => ({ key, declared, folder }))

  // VS Code's mcp.json, its settings.json, or a workspace file.
  const vscode = membersOf(root.mcp ?? membersOf(root.settings).mcp ?? root)
  const forVscode = entriesOf(vscode.servers ?? root['mcp.servers'], folder)
  const projects = Object.entries(membersOf(root.projects))
  const entries = [
    ...entriesOf(root.mcpServers, folder),
    ...projects.flatMap(([path, project]) => entriesOf(membersOf(project).mcpServers, resolve(folder, path))),
    ...forVscode,
  ]
  if (entries.length === 0) throw new Problem('unavailable', `${file} has no servers under "mcpServers" or "servers".`)

  const inputs = (Array.isArray(vscode.inputs) ? vscode.inputs : []).map(membersOf)
  return {
    client: forVscode.length > 0 ? 'vscode' : clientAt(resolve(file)),
    entries,
    inputs: new Map(inputs.map((input) => [input.id, input.default])),
  }
}

function clientAt(file: string): Client {
  if (basename(file).includes('claude_desktop')) return 'claude-desktop'
  return basename(dirname(file)) === '.cursor' ? 'cursor' : 'claude-code'
}
