import { type ChildProcess, type ChildProcessWithoutNullStreams, execFile, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { readdir, readFile } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import spawnAnywhere from 'cross-spawn'

const GRACE_MS = 1000
const IS_WINDOWS = process.platform === 'win32'
/** Descendants inherit it, and Linux shows it, which finds one that has lost both its parent and its group. */
const MARK = /MCP_PROCESS_TREE=([\w-]+)/
/** The read returns when the gateway's end of the pipe closes, which even kill -9 brings about. */
const WATCHDOG = `read _
for signal in TERM KILL; do
  sleep 1
  kill -s $signal -- "-$1" $(grep -ls "$2" /proc/[0-9]*/environ | cut -d/ -f3)
done`

const run = promisify(execFile)

export interface Command {
  words: string[]
  env: Record<string, string>
  cwd: string
  /** Is given the process, which then has two more pipes. */
  onSpawn?(process: ChildProcess): void
  /** Passes it SIGTERM, where a signal to its group would kill it outright. */
  terminate?(): void
  /** Frees what its confinement holds. */
  release?(): void
}

/** A command, in a process group of its own, and all that it starts. */
export class ProcessTree {
  readonly root: ChildProcessWithoutNullStreams
  readonly #mark = randomUUID()
  readonly #terminate: Command['terminate']
  readonly #watchdog: ChildProcess | undefined

  constructor({ words: [program, ...args], env, cwd, onSpawn, terminate }: Command) {
    this.#terminate = terminate
    const stdio = Array<'pipe'>(onSpawn ? 5 : 3).fill('pipe')
    const options = {
      cwd,
      stdio,
      env: { ...env, MCP_PROCESS_TREE: this.#mark },
      detached: !IS_WINDOWS,
      windowsHide: true,
    }
    // On Windows, npx and its like are .cmd files, which Node's own spawn refuses.
    this.root = spawnAnywhere(program as string, args, options) as ChildProcessWithoutNullStreams
    if (this.root.pid === undefined || IS_WINDOWS) return
    onSpawn?.(this.root)
    this.#watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'sablegw-watchdog', String(this.root.pid), this.#mark], {
      cwd: '/',
      env: { PATH: process.env.PATH },
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    }).on('error', () => {})
  }

  /** Ends the command at once. `stop` must still follow, for what has left its group. */
  kill(): void {
    if (this.root.pid !== undefined) signal([this.root.pid], 'SIGKILL')
  }

  /** Closes the command's input, as the protocol asks, and then insists. */
  async stop(): Promise<void> {
    const { pid, stdin } = this.root
    if (pid === undefined) return
    if (IS_WINDOWS) return void (await run('taskkill', ['/pid', String(pid), '/t', '/f']).catch(() => {}))
    // Listed first: once a parent has gone, nothing tells whose its children were.
    let groups = groupsUnder(pid, this.#mark, await currentProcesses())
    stdin.end()
    const hasExited = (): boolean => this.root.exitCode !== null || this.root.signalCode !== null
    await until(hasExited)
    this.#terminate?.()
    if (this.#terminate) await until(hasExited)
    groups = signal(groups, 'SIGTERM')
    await until(() => {
      groups = signal(groups, 0)
      return groups.length === 0
    })
    signal(groups, 'SIGKILL')
    this.#watchdog?.kill('SIGKILL')
  }
}

async function until(isDone: () => boolean): Promise<void> {
  const deadline = performance.now() + GRACE_MS
  while (!isDone() && performance.now() < deadline) await sleep(10)
}

/** Returns the groups that still exist. */
function signal(groups: number[], name: NodeJS.Signals | 0): number[] {
  return groups.filter((group) => {
    try {
      return process.kill(-group, name)
    } catch {
      return false
    }
  })
}

type Row = [pid: number, parent: number, group: number, mark?: string]

/** The root's own group, and those that its descendants made for themselves, as browsers do. */
function groupsUnder(root: number, ownMark: string, rows: Row[]): number[] {
  const tree = new Set(rows.filter(([, , group, mark]) => group === root || mark === ownMark))
  for (const [pid] of tree) for (const row of rows) if (row[1] === pid) tree.add(row)
  return [...new Set([root, ...[...tree].map(([, , group]) => group)])].filter((group) => group > 1)
}

let listing: Promise<Row[]> | undefined

/** Trees that stop together, as at shutdown, share one walk over every process of the machine. */
function currentProcesses(): Promise<Row[]> {
  listing ??= listProcesses()
    .catch(() => [])
    .finally(() => {
      listing = undefined
    })
  return listing
}

/** Small Linux images have no `ps`, and other systems have no `/proc`. */
async function listProcesses(): Promise<Row[]> {
  const toRow = (line: string): Row => line.trim().split(/\s+/, 3).map(Number) as Row
  if (process.platform !== 'linux') {
    return (await run('ps', ['-A', '-o', 'pid=', '-o', 'ppid=', '-o', 'pgid='])).stdout.split('\n').map(toRow)
  }
  const rows: Row[] = []
  for (const pid of (await readdir('/proc')).filter((name) => /^\d+$/.test(name))) {
    const read = (name: string): Promise<string> => readFile(`/proc/${pid}/${name}`, 'latin1').catch(() => '')
    const [stat, environment] = await Promise.all([read('stat'), read('environ')])
    const [id, parent, group] = toRow(stat.replace(/\(.*\) \S/s, ''))
    if (stat) rows.push([id, parent, group, MARK.exec(environment)?.[1]])
  }
  return rows
}
