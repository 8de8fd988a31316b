import { execFileSync } from 'node:child_process'
import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, dirname, isAbsolute, join } from 'node:path'
import { stringify } from 'yaml'
import { COMMAND, type RunOptions, TempHome } from '../support/cli.ts'
import { RpcCaller } from '../support/rpc.ts'

const ADDON = 'node_modules/better-sqlite3/build/Release/better_sqlite3.node'
const isRoot = process.getuid?.() === 0

export interface User {
  name: string
  /** The words that start a program as this user. */
  prefix: string[]
  /** Who must own the user's files, if it is not whoever runs the tests. */
  owner?: string
}

/** Without real root, root is that of a user namespace. */
export const USERS: User[] = [
  { name: 'root', prefix: isRoot ? [] : ['unshare', '--map-root-user'] },
  isRoot
    ? {
        name: 'an ordinary user',
        prefix: ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'],
        owner: '65534:65534',
      }
    : { name: 'an ordinary user', prefix: [] },
]

/** A copy of the build under test that any user can run, since the checkout may be private. */
export function stageBuild() {
  const folder = mkdtempSync(join(tmpdir(), 'sablegw-build-'))
  chmodSync(folder, 0o755)
  mkdirSync(dirname(join(folder, ADDON)), { recursive: true })
  copyFileSync(ADDON, join(folder, ADDON))
  const command = COMMAND.map((word) => {
    if (!isAbsolute(word) || word === process.execPath) return word
    copyFileSync(word, join(folder, basename(word)))
    return join(folder, basename(word))
  })
  return { command, remove: () => rmSync(folder, { recursive: true }) }
}

export function processesNamed(marker: string) {
  const commandOf = (pid: string) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8')
    } catch {
      return ''
    }
  }
  return readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && commandOf(pid).includes(marker))
}

/** One user's machine: a home folder of their own, and a working folder that has the sablegw home inside it. */
export class Machine {
  readonly home: TempHome
  readonly userHome = mkdtempSync(join(tmpdir(), 'sablegw-user-'))
  readonly command: string[]
  readonly #user: User

  constructor(user: User, build: string[]) {
    this.#user = user
    this.command = [...user.prefix, ...build]
    const env = { HOME: this.userHome, PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin` }
    this.home = new TempHome({ command: this.command, env })
    this.write('agent.yaml', { mcp: null })
  }

  /** A relative path is in the working folder. An object becomes YAML. */
  write(path: string, content: string | object, mode = 0o644) {
    const file = isAbsolute(path) ? path : join(this.home.folder, path)
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, typeof content === 'string' ? content : stringify(content), { mode })
    return file
  }

  start(args: string[], options?: RunOptions) {
    if (this.#user.owner) execFileSync('chown', ['-hR', this.#user.owner, this.home.folder, this.userHome])
    return this.home.start(args, options)
  }

  /** Runs a shell script as the agent. */
  sh(script: string, { flags = ['agent.yaml'], ...options }: RunOptions & { flags?: string[] } = {}) {
    return this.start(['run', ...flags, '--', 'sh', '-c', script], options)
  }

  /** Registers a stdio server that runs shell scripts, and starts a gateway. */
  async serveShell(flags: string[] = [], env: NodeJS.ProcessEnv = {}) {
    const script = this.write('server/shell.js', readFileSync(new URL('shell-server.js', import.meta.url), 'utf8'))
    const added = await this.start(['servers', 'add', 'shell', '--all-tools', ...flags, '--', 'node', script], { env })
      .exited
    if (added.code !== 0 || added.stderr.includes('test failed')) throw new Error(added.stderr)
    const { key } = await this.home.json(['keys', 'create', 'agent'], { env })
    const gateway = await this.home.serve([], { env })
    const agent = new RpcCaller(`${gateway.url}/v1/mcp/servers/shell`, key)
    async function sh(script: string): Promise<string> {
      const { json, text } = await agent.call('sh', { script })
      if (!json.result || json.result.isError) throw new Error(text)
      return json.result.content[0].text
    }
    return { gateway, sh }
  }

  async remove() {
    await this.home.remove()
    rmSync(this.userHome, { recursive: true })
  }
}
