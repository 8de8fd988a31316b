/** A server ties a task to its credential, which keys share. So the gateway remembers whose each task is. */
import { HOUR_MS } from '../../policy/periods.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { Collection } from '../../store/documents.ts'
import type { Store } from '../../store/store.ts'
import type { RpcRequest } from '../../wire/rpc.ts'
import type { Grant } from '../access.ts'

const MAX_KEPT_MS = 30 * 24 * HOUR_MS
const MAX_REMEMBERED = 10_000

export interface Task {
  tool: string
  /** Of the billed call that created it. */
  call_request_id: string
  run_id: string | null
  /** The fingerprints of the results that are on record. */
  results: string[]
}

export const TASKS: Collection<Task> = { name: 'server:tasks' }

export const taskKey = ({ server, agent }: Grant, taskId: string): string =>
  `${server.id}:${agent.key.id}:${nodeCrypto.sha256(taskId)}`

/** The tasks lately met in this process, for notices, which cannot wait for the store. */
const remembered = new Set<string>()

function remember(key: string): void {
  const [oldest] = remembered
  if (remembered.add(key).size > MAX_REMEMBERED) remembered.delete(oldest as string)
}

/** It is kept an hour longer than the server says it will keep it. */
export async function saveTask(store: Store, key: string, task: Task, ttlMs: number): Promise<void> {
  remember(key)
  await store.documents(TASKS).put(key, task, { expiresAt: Date.now() + Math.min(ttlMs + HOUR_MS, MAX_KEPT_MS) })
}

export async function findTask(store: Store, key: string): Promise<Task | undefined> {
  const task = await store.documents(TASKS).get(key)
  if (task) remember(key)
  return task
}

/**
 * Whether a server's message keeps to the key's own tasks. `notifications/tasks` never passes: it carries results,
 * which would leave unrecorded.
 */
export function mayHearOfTask(grant: Grant, { method, params }: RpcRequest, isWithinCall: boolean): boolean {
  if (method !== 'notifications/tasks/status') return !/^notifications\/tasks\b/i.test(method)
  return isWithinCall || remembered.has(taskKey(grant, params?.get('taskId')?.string() ?? ''))
}
