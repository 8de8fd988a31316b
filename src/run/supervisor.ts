import type { AgentProcess } from '../sandbox/launch.ts'

const PASSED_ON = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2', 'SIGWINCH'] as const
const GRACE_MS = 5000

/** Why a run was cut short. */
export interface Stop {
  reason: 'max_duration' | 'approval_timeout' | 'file_replaced'
  sentence: string
}

export interface Ending {
  exitCode: number
  stop?: Stop
}

/** Stands between the agent and whatever would end it. From its making until `release`, signals are the agent's. */
export class Supervisor {
  #agent: AgentProcess | undefined
  #stop: Stop | undefined
  /** A signal that came before there was an agent. */
  #early: NodeJS.Signals | undefined
  readonly #timers: NodeJS.Timeout[] = []
  readonly #listeners = PASSED_ON.map((name) => [name, () => this.#signal(name)] as const)

  constructor() {
    for (const [name, listener] of this.#listeners) process.on(name, listener)
  }

  async watch(agent: AgentProcess, maxSeconds: number | undefined): Promise<Ending> {
    this.#agent = agent
    if (this.#early) agent.signal(this.#early)
    if (maxSeconds !== undefined) {
      const sentence = `It reached limits.max_duration_seconds (${maxSeconds}).`
      this.#after(maxSeconds * 1000, () => this.stop({ reason: 'max_duration', sentence }))
    }
    const exitCode = await agent.exited
    this.#agent = undefined
    // As `timeout` does: an agent that exits cleanly when told to has still not finished.
    return this.#stop ? { exitCode: 124, stop: this.#stop } : { exitCode }
  }

  get isStopping(): boolean {
    return this.#stop !== undefined
  }

  /** Asks the agent to end, and kills it if it has not in a few seconds. */
  stop(stop: Stop, afterMs = 0): void {
    this.#stop ??= stop
    this.#after(afterMs, () => this.#signal('SIGTERM'))
    this.#after(GRACE_MS, () => this.#signal('SIGKILL'))
  }

  kill(stop: Stop): void {
    this.#stop ??= stop
    this.#signal('SIGKILL')
  }

  release(): void {
    for (const timer of this.#timers) clearTimeout(timer)
    for (const [name, listener] of this.#listeners) process.off(name, listener)
  }

  #signal(name: NodeJS.Signals): void {
    if (this.#agent) this.#agent.signal(name)
    else if (name !== 'SIGWINCH' && this.#early !== 'SIGKILL') this.#early = name
  }

  #after(ms: number, act: () => void): void {
    this.#timers.push(setTimeout(act, ms).unref())
  }
}
