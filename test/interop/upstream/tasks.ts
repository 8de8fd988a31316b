// The tasks extension of 2026-07-28, which the SDK's server lacks, with the tools that its scenarios ask for.
import { randomUUID } from 'node:crypto'
import { result, text } from './content.ts'

const EXTENSION = 'io.modelcontextprotocol/tasks'
const FORM = {
  method: 'elicitation/create',
  params: { message: 'Go on?', requestedSchema: { type: 'object', properties: {} } },
}
const UNDECLARED = {
  code: -32021,
  message: 'Tasks are needed',
  data: { requiredCapabilities: { extensions: { [EXTENSION]: {} } } },
}
const done = (words: string, more = {}) => ({ status: 'completed', result: { ...result(text(words)), ...more } })

/** Each gives how its task ends, after how many seconds, and what it asks for first. */
const TOOLS = {
  slow_compute: ({ seconds }) => ({ seconds, ending: done('Computed') }),
  failing_job: () => ({ seconds: 0.2, ending: done('It failed', { isError: true }) }),
  protocol_error_job: () => ({
    seconds: 0.2,
    ending: { status: 'failed', error: { code: -32603, message: 'It broke' } },
  }),
  confirm_delete: () => ({ asks: { confirm: FORM }, ending: done('Deleted') }),
  multi_input: () => ({ asks: { first: FORM, second: FORM }, ending: done('Both given') }),
  test_tool_with_task: (_args, answers) => ({ ending: done(`Hello, ${answers.user_name.content.name}`) }),
}
const tasks = new Map()

function create({ name, arguments: args, inputResponses }) {
  if (name === 'test_tool_with_task' && !inputResponses)
    return { resultType: 'input_required', inputRequests: { user_name: FORM } }
  const { seconds = 0, asks = {}, ending } = TOOLS[name](args, inputResponses)
  const now = new Date().toISOString()
  const task = {
    taskId: randomUUID(),
    status: 'working',
    createdAt: now,
    lastUpdatedAt: now,
    ttlMs: 60_000,
    pollIntervalMs: 100,
  }
  tasks.set(task.taskId, { task, asks, ending, endsAt: Date.now() + seconds * 1000 })
  return { resultType: 'task', ...task }
}

const hasEnded = ({ asks, endsAt }) => Object.keys(asks).length === 0 && Date.now() >= endsAt

const METHODS = {
  'tasks/get': (it) => ({
    ...it.task,
    ...(hasEnded(it)
      ? it.ending
      : Object.keys(it.asks).length > 0 && { status: 'input_required', inputRequests: it.asks }),
  }),
  'tasks/update': (it, { inputResponses }) => {
    for (const name of Object.keys(inputResponses)) delete it.asks[name]
  },
  'tasks/cancel': (it) =>
    void (hasEnded(it) || Object.assign(it, { asks: {}, endsAt: 0, ending: { status: 'cancelled' } })),
}

function answer({ method, params }) {
  const isDeclared = params._meta['io.modelcontextprotocol/clientCapabilities'].extensions?.[EXTENSION]
  if (!isDeclared)
    return params.name === 'slow_compute'
      ? { result: { resultType: 'complete', ...result(text('Computed')) } }
      : { error: UNDECLARED }
  if (method === 'tools/call') return { result: create(params) }
  const task = tasks.get(params.taskId)
  return task
    ? { result: { resultType: 'complete', ...METHODS[method](task, params) } }
    : { error: { code: -32602, message: 'No such task' } }
}

/** Answers a request that concerns a task, and leaves any other alone. */
export async function serveTask(request: Request) {
  const message = await request
    .clone()
    .json()
    .catch(() => ({}))
  if (!METHODS[message.method] && !(message.method === 'tools/call' && TOOLS[message.params.name])) return undefined
  const isMisnamed = request.headers.get('mcp-name') !== (message.params.taskId ?? message.params.name)
  const body = isMisnamed ? { error: { code: -32020, message: 'Header mismatch' } } : answer(message)
  return Response.json({ jsonrpc: '2.0', id: message.id, ...body }, { status: body.error?.code > -32600 ? 400 : 200 })
}
