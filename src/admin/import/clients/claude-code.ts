import { homedir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { bytesIfPresent, listAt, type Members, membersAt, membersOf, pathsIn, valueAt } from '../client-file.ts'
import { globMatches, modelName, off, onPrefixedTools, type Restriction, unkept } from '../restrictions.ts'
import type { Client, Entry } from './client.ts'

const MANAGED_FOLDERS: Record<string, string> = {
  darwin: '/Library/Application Support/ClaudeCode',
  win32: 'C:\\Program Files\\ClaudeCode',
}

const settingsFolder = (): string => process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude')
const stateFile = (): string => join(process.env.CLAUDE_CONFIG_DIR || homedir(), '.claude.json')
const prefixOf = (server: string): string => `mcp__${modelName(server)}__`

function isListed(listed: unknown, { key, declared }: Entry): boolean {
  const { serverName, serverCommand, serverUrl } = membersOf(listed)
  const command = [...listAt(declared, 'command'), ...listAt(declared, 'args')]
  const matchesUrl = typeof serverUrl === 'string' && globMatches(serverUrl, String(valueAt(declared, 'url')))
  return serverName === key || matchesUrl || isDeepStrictEqual(serverCommand, command)
}

/** A hook's matcher is a regular expression, which may name the server or only some of its tools. */
function hasHook(settings: Members, server: string): boolean {
  const hooks = ['PreToolUse', 'PermissionRequest'].flatMap((event) => listAt(settings, 'hooks', event))
  const matchers = hooks.flatMap((hook) => String(valueAt(hook, 'matcher')).split('|'))
  return matchers.some(
    (matcher) => matcher.includes('mcp__') && (matcher.includes(modelName(server)) || /mcp__[.[(].*__\w/.test(matcher)),
  )
}

function fromSettings(settings: Members, entry: Entry): Restriction[] {
  const rules = (['deny', 'ask'] as const).flatMap((effect) =>
    listAt(settings, 'permissions', effect).flatMap((written) => {
      const rule = String(written).replace(/\(.*/s, '')
      const isWholeServer = `${rule}__` === prefixOf(entry.key)
      return onPrefixedTools(effect, isWholeServer ? `${rule}__*` : rule, entry.key, prefixOf)
    }),
  )
  if (listAt(settings, 'deniedMcpServers').some((listed) => isListed(listed, entry)))
    rules.push(off('It is in deniedMcpServers.'))
  if (settings.allowedMcpServers) rules.push(unkept('Claude Code has a list of allowedMcpServers'))
  if (hasHook(settings, entry.key)) rules.push(unkept('A hook checks its calls by name'))
  return rules
}

function fromAgents(folder: string, server: string): Restriction[] {
  return pathsIn(join(folder, 'agents'), /\.md$/).flatMap((path) => {
    const [, disallowed = ''] = /^disallowedTools:(.*(?:\r?\n[ -].*)*)/m.exec(String(bytesIfPresent(path))) ?? []
    return disallowed.includes(`mcp__${modelName(server)}`) ? unkept(`The subagent ${path} is denied its tools`) : []
  })
}

export const claudeCode: Client = {
  name: 'claude-code',
  filePattern: /\/\.(claude|mcp)\.json$/,
  userFiles: () => [stateFile()],
  copiesOf: (path) =>
    [dirname(path), join(settingsFolder(), 'backups')].flatMap((folder) => pathsIn(folder, /^\.claude\.json\.backup/)),
  projects: ({ content }) => membersAt(content, 'projects').map(([folder]) => folder),

  restrictions(entry, project, read) {
    const { key, file } = entry
    const isShared = basename(file.path) === '.mcp.json'
    const state = isShared ? read(stateFile()) : file.content
    const folders = [settingsFolder(), ...(project ? [join(project, '.claude')] : [])]
    const all = [
      read(MANAGED_FOLDERS[process.platform] ?? '/etc/claude-code', 'managed-settings.json'),
      ...folders.flatMap((folder) => [read(folder, 'settings.json'), read(folder, 'settings.local.json')]),
      state,
      ...(isShared ? [file.content] : []),
      membersOf(project && valueAt(state, 'projects', project)),
    ]
    const switches = ['disabledMcpServers', ...(isShared ? ['disabledMcpjsonServers'] : [])]
    const restrictions = [
      ...switches.flatMap((list) =>
        all.some((one) => listAt(one, list).includes(key)) ? off(`It is disabled, in ${list}.`) : [],
      ),
      ...all.flatMap((settings) => fromSettings(settings, entry)),
      ...folders.flatMap((folder) => fromAgents(folder, key)),
    ]
    const isReplaced =
      project &&
      !entry.project &&
      [all.at(-1), read(project, '.mcp.json')].some((own) => valueAt(own, 'mcpServers', key))
    return isReplaced ? [{ effect: 'replaced' }] : restrictions
  },
}
