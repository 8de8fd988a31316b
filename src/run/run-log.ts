import { closeSync, openSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { auditTrail } from '../admin/ledger/audit.ts'
import type { AuditEvent } from '../admin/ledger/audit-events.ts'
import { Problem } from '../problem.ts'
import { makePrivateFolder } from '../store/home.ts'
import type { Store } from '../store/store.ts'
import { systemCause } from '../system-error.ts'
import { printable } from '../wire/printable.ts'

type Position = Awaited<ReturnType<Store['records']['end']>>

interface LoggedRun {
  id: string
  agent: string
  /** The ledger's last record before the run. */
  after: Position
}

/** Copies a run's records from the ledger to the agent's log of the day, as they come. */
export class RunLog {
  readonly file: string
  readonly #descriptor: number
  readonly #stop = new AbortController()
  readonly #copied: Promise<boolean>

  /** `annotate` sees each event once, and gives what is written. */
  constructor(store: Store, { agent, id, after }: LoggedRun, annotate: (event: AuditEvent) => AuditEvent) {
    const folder = join(store.home.folder, 'logs')
    makePrivateFolder(folder)
    this.file = join(folder, `${agent}-${new Date().toISOString().slice(0, 10)}.jsonl`)
    try {
      this.#descriptor = openSync(this.file, 'a', 0o600)
    } catch (error) {
      throw new Problem('unavailable', `Cannot write the log ${this.file} (${systemCause(error)}).`)
    }
    this.#copied = this.#copy(store, id, after, annotate).catch(() => false)
  }

  /** Resolves to whether the log is whole. */
  async close(): Promise<boolean> {
    this.#stop.abort()
    return this.#copied.finally(() => closeSync(this.#descriptor))
  }

  async #copy(
    store: Store,
    run_id: string,
    after: Position,
    annotate: (event: AuditEvent) => AuditEvent,
  ): Promise<boolean> {
    const stretch = { after, stop: this.#stop.signal }
    for await (const events of auditTrail(store, { run_id }, true, stretch)) {
      // One write of whole lines to a file opened for appending, so that runs never cut into each other's lines.
      writeFileSync(this.#descriptor, events.map((event) => `${printable(JSON.stringify(annotate(event)))}\n`).join(''))
    }
    return true
  }
}
