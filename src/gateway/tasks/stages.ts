import { enterFlow, leaveFlow } from '../../policy/flow.ts'
import { Refusal } from '../../policy/refusal.ts'
import { fingerprintAnswer } from '../../receipts/fingerprint.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { CallStatus } from '../../receipts/record.ts'
import type { Store } from '../../store/store.ts'
import type { JsonNode } from '../../wire/json.ts'
import { CAPABILITIES_META } from '../../wire/mcp.ts'
import { memberReader, RpcError } from '../../wire/members.ts'
import type { RpcResponse } from '../../wire/rpc.ts'
import { keepItems, removeMembers } from '../../wire/splice.ts'
import type { Grant } from '../access.ts'
import { SpecifiedRefusal } from '../answer/refusal-form.ts'
import { type Call, runIdOf } from '../call.ts'
import { readTaskId } from '../one-url/names.ts'
import type { McpRequest } from '../request/read-request.ts'
import { type Answer, type Next, readAnswer, type Stage } from '../stage.ts'
import { PAUSED } from '../stages/check-pause.ts'
import { argumentsOf } from '../stages/set-price.ts'
import { findTask, saveTask, TASKS, type Task, taskKey } from './owners.ts'

export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks'
/** A result is final, but nothing makes a server keep to that. */
const MAX_RESULT_RECORDS = 10

const UNKNOWN_TASK = new SpecifiedRefusal('policy_denied', "There is no such task, or it is not this key's.", {
  rpcCode: -32602,
})
const UNDECLARED = new SpecifiedRefusal('invalid_request', `Declare the extension ${TASKS_EXTENSION} to use tasks.`, {
  rpcCode: -32021,
  details: { requiredCapabilities: { extensions: { [TASKS_EXTENSION]: {} } } },
})

const METERED = new Refusal(
  'policy_denied',
  "This server's calls are priced by their results, so they cannot run as tasks. Call the tool without one.",
)

const readTask = memberReader('task', 'tasks', 'taskId', 'resultType', 'ttl', 'ttlMs', 'result', 'error', 'isError')
const readFilter = memberReader('taskIds')

export function unknownTask({ isModern, params }: McpRequest): Refusal {
  const isDeclared = params._meta?.get(CAPABILITIES_META)?.get('extensions')?.get(TASKS_EXTENSION) !== undefined
  return isModern && !isDeclared ? UNDECLARED : UNKNOWN_TASK
}

/** The server's own id of the task in an answer. On the one URL the answer names it with its server. */
function serversId({ via }: Call, task: JsonNode | undefined): string | undefined {
  const id = readTask(task).taskId?.string()
  return via && id !== undefined ? readTaskId(id)?.[1] : id
}

/** Notes whose a task is, when a call has created one. That call is the billed one. */
export function trackTask(store: Store): Stage {
  async function track(call: Call, next: Next): Promise<Answer> {
    if (call.request.params.task?.type === 'object' && call.grant.server.meters?.length) return METERED
    const answer = await next(call)
    if (answer instanceof Refusal || !answer.receipt || answer.outcome.response?.member !== 'result') return answer
    const { body } = answer.outcome.response
    const created = readAnswer(call, answer, () => {
      const { task, resultType } = readTask(body)
      const node = resultType?.string() === 'task' ? body : task
      const { ttl, ttlMs = ttl } = readTask(node)
      return { id: serversId(call, node), ttlMs: Number(ttlMs?.text()) || Number.POSITIVE_INFINITY }
    })
    if (created?.id === undefined) return answer
    const { request_id } = JSON.parse(answer.receipt.text)
    const task = { tool: call.request.tool as string, call_request_id: request_id, run_id: runIdOf(call), results: [] }
    await saveTask(store, taskKey(call.grant, created.id), task, created.ttlMs)
    return answer
  }
  return (call, next) => (call.request.params.task || call.request.isModern ? track(call, next) : next(call))
}

interface Ending {
  status: CallStatus
  latency_ms: number
  result_fp: string
  result_len: number
}

/** A task's final result or error, if this answer holds it. */
function finalAnswer(method: string, response: RpcResponse): Pick<RpcResponse, 'member' | 'body'> | undefined {
  if (method === 'tasks/result') return response
  const { result, error } = readTask(response.member === 'result' ? response.body : undefined)
  if (result?.type === 'object') return { member: 'result', body: result }
  return error?.type === 'object' ? { member: 'error', body: error } : undefined
}

/** The flow rule may have been reset, or turned on, since the call that created the task. */
async function noteLabels(store: Store, { flow, agent, server }: Grant, task: Task): Promise<void> {
  if (!flow) return
  const source = { request_id: task.call_request_id, server: server.name, tool: task.tool }
  const seen = { root_id: agent.key.root_id, labels: flow.labels.ofTool(task.tool), source }
  await store.meters.update(seen.root_id, (meter) => {
    enterFlow(meter, seen)
    leaveFlow(meter, seen, true)
  })
}

/** Lets a key at its own tasks alone, and has a task's result on record before it leaves. */
export function passOwnTask(store: Store): Stage {
  async function recordResult(call: Call, taskId: string, task: Task, ending: Ending): Promise<void> {
    const fp = ending.result_fp
    const { agent, server } = call.grant
    await store.change(async ({ store, record }) => {
      const tasks = store.documents(TASKS)
      const key = taskKey(call.grant, taskId)
      const { results } = (await tasks.get(key)) ?? task
      if (results.includes(fp) || results.length >= MAX_RESULT_RECORDS) return
      await tasks.update(key, (current) => current && { ...current, results: [...results, fp] })
      await record({
        kind: 'mcp_read',
        method: 'tasks/result',
        key_id: agent.key.id,
        person_id: agent.personId,
        server_id: server.id,
        tool: task.tool,
        run_id: task.run_id ?? undefined,
        call_request_id: task.call_request_id,
        task_fp: nodeCrypto.sha256(taskId),
        params_fp: argumentsOf(call).fp,
        ...ending,
        ...call.extras,
      })
    })
  }

  return async (call, next) => {
    const { request, grant } = call
    const taskId = request.params.taskId?.string()
    if (taskId === undefined) throw new RpcError('"taskId" must be a string')
    const task = await findTask(store, taskKey(grant, taskId))
    if (!task) return unknownTask(request)
    // Stopping work is always allowed.
    if (request.method !== 'tasks/cancel') {
      if (grant.isPaused) return PAUSED
      if (!grant.permissions.listsTool(task.tool)) return UNKNOWN_TASK
    }
    const startedAt = performance.now()
    const answer = await next(call)
    if (answer instanceof Refusal || !answer.outcome.response) return answer
    const { response } = answer.outcome
    const ending = readAnswer(call, answer, () => {
      const { member, body } = finalAnswer(request.method as string, response) ?? {}
      if (!member || !body) return undefined
      const isError = readTask(body).isError?.text() === 'true'
      const status: CallStatus = member === 'error' ? 'upstream_error' : isError ? 'tool_error' : 'ok'
      return { status, ...fingerprintAnswer(nodeCrypto, body, member) }
    })
    if (ending) await noteLabels(store, grant, task)
    if (ending && !task.results.includes(ending.fp)) {
      const latency_ms = Math.round(performance.now() - startedAt)
      await recordResult(call, taskId, task, {
        status: ending.status,
        latency_ms,
        result_fp: ending.fp,
        result_len: ending.len,
      })
    }
    return answer
  }
}

/** Leaves other keys' tasks out of `tasks/list`. */
export const listOwnTasks =
  (store: Store): Stage =>
  async (call, next) => {
    const answer = await next(call)
    if (answer instanceof Refusal || answer.outcome.response?.member !== 'result') return answer
    const { body } = answer.outcome.response
    const page = readAnswer(call, answer, () => {
      const { tasks } = readTask(body)
      if (tasks?.type !== 'array') throw new RpcError('its list is missing')
      const keys = tasks.items().map((task) => [task.start, taskKey(call.grant, serversId(call, task) ?? '')] as const)
      return { tasks, keys: new Map(keys) }
    })
    if (!page) return answer
    const own = await store.documents(TASKS).getMany([...page.keys.values()])
    answer.edits.push(...keepItems(page.tasks, ({ start }) => own.has(page.keys.get(start) as string)))
    return answer
  }

/** The server is not asked for notices of tasks, which never pass. Its acknowledgement then tells the client to poll. */
export const watchNoTasks: Stage = (call, next) => {
  const { notifications } = call.request.params
  if (notifications && readFilter(notifications).taskIds) {
    call.outgoing = { ...call.outgoing, edits: [...call.outgoing.edits, ...removeMembers(notifications, ['taskIds'])] }
  }
  return next(call)
}
