import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { TempHome } from '../support/cli.ts'

/** Each would lead a test to the real settings of whoever runs it. */
export const CLIENT_VARIABLES = [
  'XDG_CONFIG_HOME',
  'XDG_DATA_HOME',
  'CLAUDE_CONFIG_DIR',
  'CODEX_HOME',
  'GEMINI_CLI_HOME',
  'APPDATA',
]

export function writeUnder(folder: string, name: string, content: object | string) {
  const file = join(folder, name)
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content, null, 2))
  return file
}

/** A home whose commands also get a user folder of their own, for the clients' files. */
export class TempUser extends TempHome {
  readonly user = join(this.folder, 'user')

  constructor(env = {}) {
    super({ env: { ...Object.fromEntries(CLIENT_VARIABLES.map((name) => [name, undefined])), ...env } })
  }

  start(args: string[], options = {}) {
    return super.start(args, { ...options, env: { HOME: this.user, USERPROFILE: this.user, ...options.env } })
  }

  write(name: string, content: object | string) {
    return writeUnder(this.user, name, content)
  }

  read(name: string) {
    return readFileSync(join(this.user, name), 'utf8')
  }
}
