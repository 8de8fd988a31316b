/** The desktop applications. */
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { listAt, type Members, membersAt, pathsIn, valueAt } from '../client-file.ts'
import { onPrefixedTools, onTools, type Restriction, unkept } from '../restrictions.ts'
import { applicationFolder, type Client, configFolder } from './client.ts'

export const claudeDesktop: Client = {
  name: 'claude-desktop',
  filePattern: /claude_desktop[^/]*$/,
  userFiles: () => [join(applicationFolder('Claude'), 'claude_desktop_config.json')],
}

export const windsurf: Client = {
  name: 'windsurf',
  filePattern: /\/mcp_config\.json$/,
  userFiles: () => [join(homedir(), '.codeium', 'windsurf', 'mcp_config.json')],
}

export const cursor: Client = {
  name: 'cursor',
  filePattern: /\/\.cursor\/[^/]+$/,
  userFiles: () => [join(homedir(), '.cursor', 'mcp.json')],
  restrictions({ key }, project, read) {
    const settings = [
      read(homedir(), '.cursor', 'cli-config.json'),
      project ? read(project, '.cursor', 'cli.json') : {},
    ]
    const rules = settings.flatMap((one) => listAt(one, 'permissions', 'deny'))
    const patterns = rules.flatMap((rule) => /^Mcp\((.*)\)$/i.exec(String(rule))?.[1]?.replace(/, */, ':') ?? [])
    return patterns.flatMap((pattern) =>
      onPrefixedTools('deny', pattern.includes(':') ? pattern : `${pattern}:*`, key, (server) => `${server}:`),
    )
  },
}

const vscodeProfiles = (): string[] =>
  ['Code', 'Code - Insiders'].flatMap((edition) => {
    const user = join(applicationFolder(edition), 'User')
    return [user, ...pathsIn(join(user, 'profiles'))]
  })

export const vscode: Client = {
  name: 'vscode',
  filePattern: /\/\.vscode\/[^/]+$|\.code-workspace$|\/User\/(profiles\/[^/]+\/)?[^/]+$/,
  userFiles: () => vscodeProfiles().flatMap((folder) => [join(folder, 'mcp.json'), join(folder, 'settings.json')]),
  restrictions({ file, key }, project, read) {
    const folders = [dirname(file.path), ...vscodeProfiles(), ...(project ? [join(project, '.vscode')] : [])]
    const rules = folders.flatMap((folder) =>
      membersAt(read(folder, 'settings.json'), 'chat.tools.eligibleForAutoApproval'),
    )
    const asked = rules.flatMap(([name, isEligible]) => (isEligible === false ? name : []))
    return asked.flatMap((name) =>
      name.includes('/') ? onPrefixedTools('ask', name, key, (server) => `${server}/`) : onTools('ask', [name]),
    )
  },
}

const zedSettings = (): string =>
  join(process.platform === 'win32' ? applicationFolder('Zed') : join(configFolder(), 'zed'), 'settings.json')

function fromZedSettings(settings: Members, server: string): Restriction[] {
  const permissions = membersAt(settings, 'agent', 'tool_permissions', 'tools').flatMap(([name, rule]) => {
    const has = (action: string): boolean =>
      valueAt(rule, 'default') === action || listAt(rule, `always_${action}`).length > 0
    const effect = has('deny') ? 'deny' : has('confirm') ? 'ask' : undefined
    return effect ? onPrefixedTools(effect, name, server, (own) => `mcp:${own}:`) : []
  })
  // A key serves all profiles, so it cannot give a tool to one and keep it from another.
  const profiles = membersAt(settings, 'agent', 'profiles')
  const picking = profiles.filter(([, profile]) => membersAt(profile, 'context_servers', server, 'tools').length > 0)
  return [...permissions, ...picking.map(([name]) => unkept(`The profile "${name}" picks among its tools`))]
}

export const zed: Client = {
  name: 'zed',
  filePattern: /\/\.?zed\/[^/]+$/i,
  userFiles: () => [zedSettings()],
  copiesOf: (path) => pathsIn(dirname(path), /^settings_backup\.json$/),
  timeoutUnitMs: 1000,
  restrictions({ file, key, project: own }, project, read) {
    const isChanged = project && !own && valueAt(read(project, '.zed', 'settings.json'), 'context_servers', key)
    return [
      ...[file.content, read(zedSettings())].flatMap((settings) => fromZedSettings(settings, key)),
      ...(isChanged ? [unkept(`The settings of ${project} change it`)] : []),
    ]
  },
}
