import type { LinkAddress, Liveness } from '../db/engine.ts'
import type { Collection, Documents } from '../documents.ts'

/** A process that serves calls. */
export interface LiveProcess {
  id: string
  node_id: string
  host: string
  pid: number
  /** `serve` or `run`. */
  command: string
  started_at: string
}

/** What such a process tells the others about itself. */
export interface Announcement {
  process: LiveProcess
  address: LinkAddress
  /** Seals what is said to it, and never travels. */
  token: string
}

export const ANNOUNCEMENTS: Collection<Announcement> = { name: 'processes', sealed: true }

/** Tells which processes on the store are alive, on any node. */
export class Presence {
  /** This process's id. The others take it for dead until it has entered. */
  readonly id: string
  hasEntered = false
  readonly #liveness: Liveness
  readonly #announcements: Documents<Announcement>
  #entering: Promise<void> | undefined

  constructor(id: string, liveness: Liveness, announcements: Documents<Announcement>) {
    this.id = id
    this.#liveness = liveness
    this.#announcements = announcements
  }

  async enter(): Promise<string> {
    this.#entering ??= this.#liveness.enter(this.id)
    await this.#entering.catch((error) => {
      this.#entering = undefined
      throw error
    })
    this.hasEntered = true
    return this.id
  }

  async isAlive(id: string): Promise<boolean> {
    return id === this.id || this.#liveness.isAlive(id)
  }

  /** The ids of the live processes other than this one. */
  async others(): Promise<string[]> {
    return (await this.#liveness.list()).filter((id) => id !== this.id)
  }

  /** The gateways and runs that are going, oldest first. */
  async list(): Promise<LiveProcess[]> {
    return (await this.announced()).map(({ process }) => process).sort((a, b) => (a.started_at < b.started_at ? -1 : 1))
  }

  async announced(): Promise<Announcement[]> {
    return [...(await this.#announcements.getMany(await this.#liveness.list())).values()]
  }
}
