import { type ChildProcess, spawn } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { constants } from 'node:os'
import { printable } from '../wire/printable.ts'

export interface Launch {
  command: string[]
  env: Record<string, string>
  cwd: string
  /** `shared` leaves the agent on the caller's terminal. `own` gives it a new one, made by this `script` program. */
  terminal: 'none' | 'shared' | { own: string }
}

export interface AgentProcess {
  /** The exit code, as a shell would report it. */
  exited: Promise<number>
  signal(name: NodeJS.Signals): void
}

export const exitCodeOf = (code: number | null, signal: NodeJS.Signals | null): number =>
  code ?? 128 + constants.signals[signal as NodeJS.Signals]

const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`

/** Starts the agent. Unless it shares a terminal it leads a process group, all of which gets signals and ends with it. */
export function launch({ command, env, cwd, terminal }: Launch): AgentProcess {
  if (typeof terminal === 'object') return launchOnOwnTerminal(terminal.own, command, env, cwd)
  const [program, ...args] = command as [string, ...string[]]
  const detached = terminal === 'none'
  const child = spawn(program, args, { env, cwd, detached, stdio: 'inherit' })
  const signal = (name: NodeJS.Signals): void => {
    if (detached) signalGroup(child.pid, name)
    // A shared terminal has told the agent of these already.
    else if (!['SIGINT', 'SIGQUIT', 'SIGWINCH'].includes(name)) child.kill(name)
  }
  return { signal, exited: exitOf(child, program).finally(() => signal('SIGKILL')) }
}

function launchOnOwnTerminal(script: string, command: string[], env: Launch['env'], cwd: string): AgentProcess {
  // `script` hands the line to $SHELL, which must be one that reads these quotes.
  const line = `SHELL=${quoted(env.SHELL ?? '/bin/sh')} exec ${command.map(quoted).join(' ')}`
  const args = ['--quiet', '--return', '--command', line, '/dev/null']
  const child = spawn(script, args, { env: { ...env, SHELL: '/bin/sh' }, cwd, stdio: 'inherit' })
  const signal = (name: NodeJS.Signals): void => {
    // `script` passes on a new size, but would answer any other signal by killing the agent.
    const agent = name === 'SIGWINCH' ? undefined : firstChildOf(child.pid)
    if (agent) signalGroup(agent, name)
    else child.kill(name)
  }
  return { signal, exited: exitOf(child, script) }
}

function firstChildOf(pid: number | undefined): number | undefined {
  try {
    return Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'), 10) || undefined
  } catch {
    return undefined
  }
}

function signalGroup(leader: number | undefined, name: NodeJS.Signals): void {
  try {
    if (leader) process.kill(-leader, name)
  } catch {
    // The group has ended.
  }
}

function exitOf(child: ChildProcess, program: string): Promise<number> {
  return new Promise((resolve) => {
    child.on('exit', (code, signal) => resolve(exitCodeOf(code, signal)))
    child.on('error', ({ code }: NodeJS.ErrnoException) => {
      const cause = code === 'ENOENT' ? 'it, or its interpreter, was not found' : `it cannot be run (${code})`
      process.stderr.write(`${printable(`Cannot start ${program}: ${cause}.`)}\n`)
      resolve(code === 'ENOENT' ? 127 : 126)
    })
  })
}
