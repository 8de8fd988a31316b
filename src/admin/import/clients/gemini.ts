import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { listAt, type Members, membersOf, pathsIn, valueAt } from '../client-file.ts'
import { globMatches, off, onPrefixedTools, onTools, type Restriction, unkept } from '../restrictions.ts'
import type { Client } from './client.ts'

const geminiFolder = (): string => join(process.env.GEMINI_CLI_HOME || homedir(), '.gemini')
const prefixOf = (server: string): string => `mcp_${server}_`

function fromSettings(settings: Members, server: string): Restriction[] {
  const allowed = valueAt(settings, 'mcp', 'allowed') ?? settings.allowMCPServers
  const excluded = [...listAt(settings, 'mcp', 'excluded'), ...listAt(settings, 'excludeMCPServers')]
  if (excluded.includes(server)) return [off('It is disabled, in mcp.excluded.')]
  if (Array.isArray(allowed) && !allowed.includes(server)) return [off('It is not in mcp.allowed.')]
  if (Array.isArray(allowed) && !allowed.includes('sablegw')) {
    return [
      { effect: 'unkept', reason: 'Gemini CLI loads only the servers in mcp.allowed; add "sablegw" to it first.' },
    ]
  }
  // Releases have named a tool by itself, as server__tool, and as mcp_server_tool.
  const tools = [...listAt(settings, 'tools', 'exclude'), ...listAt(settings, 'excludeTools')].map(String)
  const prefixes = [prefixOf, (name: string): string => `${name}__`]
  return [
    ...onTools('deny', tools),
    ...tools.flatMap((tool) => prefixes.flatMap((prefix) => onPrefixedTools('deny', tool, server, prefix))),
  ]
}

/** A rule counts whatever its priority and conditions, which can only make the result stricter. */
function fromPolicy(rule: Members, server: string): Restriction[] {
  const effect = rule.decision === 'deny' ? 'deny' : rule.decision === 'ask_user' ? 'ask' : undefined
  if (!effect) return []
  const tools = rule.toolName === undefined ? ['*'] : listAt(rule, 'toolName').map(String)
  const isForServer = typeof rule.mcpName === 'string' && globMatches(rule.mcpName, server)
  const patterns =
    rule.mcpName === undefined ? tools : isForServer ? tools.map((tool) => prefixOf(String(rule.mcpName)) + tool) : []
  const rules = patterns.flatMap((pattern) => onPrefixedTools(effect, pattern, server, prefixOf))
  const hasCondition = rule.argsPattern ?? rule.toolAnnotations
  return rules.length > 0 && hasCondition ? [unkept('A policy of Gemini CLI has a condition on its calls')] : rules
}

export const gemini: Client = {
  name: 'gemini',
  filePattern: /\/\.gemini\/[^/]+$|gemini-extension\.json$/,
  userFiles: () => [join(geminiFolder(), 'settings.json')],
  copiesOf: (path) => pathsIn(dirname(path), /^settings\.json\.orig$/),
  projects: (_, read) => Object.keys(read(geminiFolder(), 'trustedFolders.json')),
  placeholders: (text) => text.replace(/\$([A-Za-z_]\w*)/g, (bare, name) => `\${${name}:-${bare}}`),
  timeoutUnitMs: 1,

  restrictions({ file, key }, project, read) {
    const settings = [
      file.content,
      read(geminiFolder(), 'settings.json'),
      project ? read(project, '.gemini', 'settings.json') : {},
    ]
    const policies = pathsIn(join(geminiFolder(), 'policies'), /\.toml$/).flatMap((path) => listAt(read(path), 'rule'))
    const isOff =
      valueAt(read(geminiFolder(), 'mcp-server-enablement.json'), key.toLowerCase().trim(), 'enabled') === false
    return [
      ...(isOff ? [off('It is disabled.')] : []),
      ...settings.flatMap((one) => fromSettings(one, key)),
      ...policies.flatMap((rule) => fromPolicy(membersOf(rule), key)),
    ]
  },
}
