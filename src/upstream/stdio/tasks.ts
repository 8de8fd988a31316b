import type { JsonNode } from '../../wire/json.ts'
import type { Call, Client } from './call.ts'
import { numberOf } from './messages.ts'

const MAX_TASKS = 1000
const MAX_ID_LENGTH = 512
/** A task with a longer life, or none stated, keeps its process this long. */
const MAX_TTL_MS = 24 * 3_600_000
const FINISHED = ['completed', 'failed', 'cancelled']

export interface Task {
  id: string
  /** The call that made it, whose progress token stays in use. */
  callId: number
  callerToken: string | undefined
  client: Client | undefined
  until: number
}

/** The tasks of one process whose results nobody has fetched. They live in its memory, so they keep it running. */
export class Tasks {
  readonly #byId = new Map<string, Task>()

  get arePending(): boolean {
    for (const { id, until } of this.#byId.values()) if (until <= performance.now()) this.#byId.delete(id)
    return this.#byId.size > 0
  }

  get(id: string | undefined): Task | undefined {
    return id === undefined ? undefined : this.#byId.get(id)
  }

  madeBy(callId: number): Task | undefined {
    return [...this.#byId.values()].find((task) => task.callId === callId)
  }

  noteResponse({ id: callId, method, taskId, callerToken, client }: Call, result: JsonNode | undefined): void {
    if (taskId !== undefined) {
      // From 2026-07-28 on, the outcome comes with the status.
      const isFetched = result?.get('resultType') && FINISHED.includes(result.get('status')?.string() ?? '')
      if (method === 'tasks/result' || method === 'tasks/cancel' || isFetched) this.#byId.delete(taskId)
      return
    }
    const task = result?.get('task') ?? result
    const id = task?.get('taskId')?.string()
    if (!id || id.length > MAX_ID_LENGTH) return
    const ttl = Math.min(numberOf(task?.get('ttl') ?? task?.get('ttlMs')) || MAX_TTL_MS, MAX_TTL_MS)
    this.#byId.set(id, { id, callId, callerToken: callerToken?.text(), client, until: performance.now() + ttl })
    if (this.#byId.size > MAX_TASKS) this.#byId.delete(this.#byId.keys().next().value as string)
  }

  clear(): void {
    this.#byId.clear()
  }
}
