/** What a person pastes into a shell or a client. The portal imports this too, so it imports nothing. */

export interface Connection {
  /** What the client will call the server. */
  name: string
  url: string
  /** Without it, the snippets read the key from the variable SABLE_API_KEY. */
  key?: string
}

export function shellQuote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`
}

export function claudeAddLine({ name, url, key }: Connection): string {
  const header = key ? shellQuote(`Authorization: Bearer ${key}`) : '"Authorization: Bearer $SABLE_API_KEY"'
  return `claude mcp add --transport http ${shellQuote(name)} ${shellQuote(url)} --header ${header}`
}

export function mcpServersSnippet({ name, url, key = `\${SABLE_API_KEY}` }: Connection): string {
  const entry = { type: 'http', url, headers: { Authorization: `Bearer ${key}` } }
  return JSON.stringify({ mcpServers: { [name]: entry } }, null, 2)
}
