/** What a person pastes into a shell or a client. The portal imports this too, so it imports nothing. */

export interface Connection {
  /** What the client will call the server. */
  name: string
  url: string
  /** Without it, a snippet reads the key from the variable SABLE_API_KEY, where its client can. */
  key?: string
  /** How to start sablegw, for a client that needs `connect`. */
  program?: string[]
}

export interface ClientForm {
  title: string
  /** Where the snippet goes. */
  file: string
  /** The member of that file which holds the servers. */
  member: string
  entry(connection: Connection): Record<string, unknown>
}

const PASTE = 'PASTE-THE-KEY-HERE'
const VSCODE_INPUT = { type: 'promptString', id: 'sable-api-key', description: 'sablegw API key', password: true }

const bearer = (key: string): object => ({ Authorization: `Bearer ${key}` })

export const CLIENT_FORMS = {
  'claude-code': {
    title: 'Claude Code',
    file: '~/.claude.json',
    member: 'mcpServers',
    entry: ({ url, key = `\${SABLE_API_KEY}` }) => ({ type: 'http', url, headers: bearer(key) }),
  },
  'claude-desktop': {
    title: 'Claude Desktop',
    file: 'claude_desktop_config.json',
    member: 'mcpServers',
    entry: ({ url, key = PASTE, program: [command, ...args] = ['sablegw'] }) => ({
      command,
      args: [...args, 'connect', url],
      env: { SABLE_API_KEY: key },
    }),
  },
  cursor: {
    title: 'Cursor',
    file: '~/.cursor/mcp.json',
    member: 'mcpServers',
    entry: ({ url, key = `\${env:SABLE_API_KEY}` }) => ({ type: 'http', url, headers: bearer(key) }),
  },
  vscode: {
    title: 'VS Code',
    file: 'mcp.json',
    member: 'servers',
    entry: ({ url, key = `\${input:${VSCODE_INPUT.id}}` }) => ({ type: 'http', url, headers: bearer(key) }),
  },
  codex: {
    title: 'Codex',
    file: '~/.codex/config.toml',
    member: 'mcp_servers',
    entry: ({ url, key }) =>
      key ? { url, http_headers: bearer(key) } : { url, bearer_token_env_var: 'SABLE_API_KEY' },
  },
  gemini: {
    title: 'Gemini CLI',
    file: '~/.gemini/settings.json',
    member: 'mcpServers',
    entry: ({ url, key = `\${SABLE_API_KEY}` }) => ({ httpUrl: url, headers: bearer(key) }),
  },
  zed: {
    title: 'Zed',
    file: '~/.config/zed/settings.json',
    member: 'context_servers',
    entry: ({ url, key = PASTE }) => ({ url, headers: bearer(key) }),
  },
  opencode: {
    title: 'opencode',
    file: '~/.config/opencode/opencode.json',
    member: 'mcp',
    entry: ({ url, key = '{env:SABLE_API_KEY}' }) => ({ type: 'remote', url, oauth: false, headers: bearer(key) }),
  },
  windsurf: {
    title: 'Windsurf',
    file: '~/.codeium/windsurf/mcp_config.json',
    member: 'mcpServers',
    entry: ({ url, key = `\${env:SABLE_API_KEY}` }) => ({ serverUrl: url, headers: bearer(key) }),
  },
} satisfies Record<string, ClientForm>

export type ClientName = keyof typeof CLIENT_FORMS

export function shellQuote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`
}

export function claudeAddLine({ name, url, key }: Connection): string {
  const header = key ? shellQuote(`Authorization: Bearer ${key}`) : '"Authorization: Bearer $SABLE_API_KEY"'
  return `claude mcp add --scope user --transport http ${shellQuote(name)} ${shellQuote(url)} --header ${header}`
}

/** The content of a client's file that has only this server. */
export function clientSettings(client: ClientName, connection: Connection): object {
  const { member, entry }: ClientForm = CLIENT_FORMS[client]
  const asksForKey = client === 'vscode' && !connection.key
  return { ...(asksForKey && { inputs: [VSCODE_INPUT] }), [member]: { [connection.name]: entry(connection) } }
}

const tomlKey = (key: string): string => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key))

function tomlValue(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(tomlValue).join(', ')}]`
  return typeof value === 'object' && value ? `{ ${tomlPairs(value).join(', ')} }` : JSON.stringify(value)
}

const tomlPairs = (table: object): string[] =>
  Object.entries(table).map(([key, value]) => `${tomlKey(key)} = ${tomlValue(value)}`)

export const tomlTable = (path: string[], table: object): string =>
  [`[${path.map(tomlKey).join('.')}]`, ...tomlPairs(table)].join('\n')

/** The text for a client's file. With an `indent` of 0, JSON takes one line. */
export function clientSnippet(client: ClientName, connection: Connection, indent = 2): string {
  const { member, entry } = CLIENT_FORMS.codex
  if (client === 'codex') return tomlTable([member, connection.name], entry(connection))
  return JSON.stringify(clientSettings(client, connection), null, indent)
}
