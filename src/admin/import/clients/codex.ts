import { homedir } from 'node:os'
import { join } from 'node:path'
import { membersAt, pathsIn, valueAt } from '../client-file.ts'
import { unkept } from '../restrictions.ts'
import type { Client } from './client.ts'

const codexFolder = (): string => process.env.CODEX_HOME || join(homedir(), '.codex')

export const codex: Client = {
  name: 'codex',
  filePattern: /\.toml$/,
  userFiles: () => [join(codexFolder(), 'config.toml')],
  projects: ({ content }) => membersAt(content, 'projects').map(([folder]) => folder),
  // Codex fills in nothing, so what looks like a placeholder is meant for the program.
  placeholders: (text) => text.replaceAll('${', `\${$}{`),

  // Codex merges its layers field by field, so a layer that changes an entry breaks once the entry is gone.
  restrictions({ file, key, project: own }, project, read) {
    const layers = project ? [join(project, '.codex', 'config.toml')] : pathsIn(codexFolder(), /\.config\.toml$/)
    const changing = layers.filter((path) => !own && path !== file.path && valueAt(read(path), 'mcp_servers', key))
    return changing.map((path) => unkept(`${path} changes it`))
  },
}
