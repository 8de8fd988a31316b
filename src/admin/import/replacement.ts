import { findProgram } from '../servers/find-program.ts'
import type { Client } from './client-config.ts'

/** A desktop application does not get the shell's PATH. */
function ownProgram(): string {
  try {
    return findProgram('sablegw')
  } catch {
    return 'sablegw'
  }
}

/** The configuration that takes the place of the imported entries, in the client's own dialect. */
export function replacementConfig(client: Client, url: string): object {
  const remote = (key: string): object => ({ type: 'http', url, headers: { Authorization: `Bearer \${${key}}` } })
  switch (client) {
    case 'claude-code':
      return { mcpServers: { sablegw: remote('SABLE_API_KEY') } }
    case 'cursor':
      return { mcpServers: { sablegw: remote('env:SABLE_API_KEY') } }
    case 'vscode': {
      const input = { type: 'promptString', id: 'sable-api-key', description: 'sablegw API key', password: true }
      return { inputs: [input], servers: { sablegw: remote(`input:${input.id}`) } }
    }
    case 'claude-desktop': {
      const env = { SABLE_API_KEY: 'PASTE-THE-KEY-HERE' }
      return { mcpServers: { sablegw: { command: ownProgram(), args: ['connect', url], env } } }
    }
  }
}
