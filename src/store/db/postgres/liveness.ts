import { randomInt } from 'node:crypto'
import type { Connection, Liveness } from '../engine.ts'
import type { Session } from './session.ts'

/** Sets our advisory locks apart from those of other programs: "SBLG". */
export const LOCK_CLASS = 0x53424c47

const BEAT_MS = 1000
/** How long a process that has lost its lock has to take it again. A restart of the database frees every lock. */
const GRACE_MS = 5000
/** How long a process that was seen alive is taken to be so. */
const TRUST_MS = 500

/** `up_since` is unlogged, so PostgreSQL empties it after a crash or a failover, and the grace period starts again. */
const IS_ALIVE = `
  greatest(seen_at, pg_postmaster_start_time(), coalesce((SELECT min(at) FROM up_since), now()))
    > now() - interval '${GRACE_MS} milliseconds'
  OR lock_key IN (SELECT objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND classid = ${LOCK_CLASS})`

const LIST = `
  WITH noted AS (INSERT INTO up_since SELECT now() WHERE NOT EXISTS (SELECT FROM up_since)),
    dead AS (DELETE FROM processes WHERE ? AND NOT (${IS_ALIVE}) RETURNING id)
  SELECT id FROM processes WHERE id NOT IN (SELECT id FROM dead)`

const BEAT = 'INSERT INTO processes VALUES (?, ?, now()) ON CONFLICT (id) DO UPDATE SET seen_at = now()'

interface Hooks {
  onBeat(): Promise<unknown>
  /** A heartbeat failed, and so did the new connection for the next. */
  onUnreachable(): void
}

/**
 * A process is alive while its session holds an advisory lock, even if it is suspended, and for a grace period after
 * its last heartbeat. All times are the database's.
 */
export class PostgresLiveness implements Liveness {
  readonly #reads: Connection
  readonly #session: Session
  readonly #hooks: Hooks
  readonly #lockKey = randomInt(1, 2 ** 31)
  #own: { id: string; timer: NodeJS.Timeout } | undefined
  #seen = { at: Number.NEGATIVE_INFINITY, ids: new Set<string>() }
  #isBeating = false
  #isCutOff = false

  constructor(reads: Connection, session: Session, hooks: Hooks) {
    this.#reads = reads
    this.#session = session
    this.#hooks = hooks
  }

  async enter(id: string): Promise<void> {
    // Shared, so that a new session need not wait for the server to notice that the old one is gone.
    await this.#session.keep(`SELECT pg_advisory_lock_shared(${LOCK_CLASS}, ${this.#lockKey})`)
    await this.#session.all(BEAT, id, this.#lockKey)
    await this.#hooks.onBeat()
    this.#own = { id, timer: setInterval(() => void this.#beat(id), BEAT_MS).unref() }
  }

  async isAlive(id: string): Promise<boolean> {
    if (performance.now() - this.#seen.at < TRUST_MS && this.#seen.ids.has(id)) return true
    return (await this.list()).includes(id)
  }

  async list(): Promise<string[]> {
    // What cut this process off may have cut off the others, who then get as long to come back.
    const mayJudge = !this.#isCutOff && performance.now() - this.#session.reconnectedAt > GRACE_MS
    const at = performance.now()
    const ids = (await this.#reads.all<{ id: string }>(LIST, mayJudge)).map(({ id }) => id)
    this.#seen = { at, ids: new Set(ids) }
    return ids
  }

  /** Without its row, the process is dead at once. */
  async leave(): Promise<void> {
    if (!this.#own) return
    clearInterval(this.#own.timer)
    await this.#session.all('DELETE FROM processes WHERE id = ?', this.#own.id).catch(() => {})
  }

  async #beat(id: string): Promise<void> {
    if (this.#isBeating) return
    this.#isBeating = true
    try {
      await this.#session.all(BEAT, id, this.#lockKey)
      this.#isCutOff = false
      await this.#hooks.onBeat().catch(() => {})
    } catch {
      if (this.#isCutOff) this.#hooks.onUnreachable()
      this.#isCutOff = true
    }
    this.#isBeating = false
  }
}
