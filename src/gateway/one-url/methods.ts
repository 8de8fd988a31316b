/** What the one URL does with each method. */
import { Refusal } from '../../policy/refusal.ts'
import type { ListKind } from '../../upstream/client/listing.ts'
import { MAX_PAGES } from '../../upstream/client/listing.ts'
import { type JsonNode, readJson } from '../../wire/json.ts'
import { SESSION_HEADER } from '../../wire/mcp.ts'
import { withMembers } from '../../wire/object-text.ts'
import { isId, type RpcRequest, type RpcResponse, resultText } from '../../wire/rpc.ts'
import { replaceValue } from '../../wire/splice.ts'
import { isCallableName } from '../../wire/tool-name.ts'
import type { Caller } from '../answer/caller.ts'
import { SpecifiedRefusal } from '../answer/refusal-form.ts'
import { type Call, newCall, type Via } from '../call.ts'
import { CANCELLED } from '../cancellation.ts'
import { type InFlight, namedBy } from '../in-flight.ts'
import type { Agent } from '../keys/agent.ts'
import { isNotification } from '../request/methods.ts'
import type { McpRequest } from '../request/read-request.ts'
import { ownReply } from '../stage.ts'
import { refuseSentSecrets } from '../stages/check-secrets.ts'
import type { Listening } from './listening.ts'
import { discoveryResult, initializeResult, UNCACHED } from './opening.ts'
import { OWN_DEFINITIONS, OWN_TOOLS } from './own-tools.ts'
import { Router, rewritten } from './routing.ts'
import { CALL_TOOL, SEARCH_TOOL, searchDefinitions, searchTools, toolError } from './search-tools.ts'
import type { ServerLink } from './server-link.ts'
import type { Session } from './session.ts'
import type { Sessions } from './sessions.ts'
import { answerTo, isWithinBounds } from './subscriptions.ts'
import { grantsOf, instructionsOf, permitted, type ServerView, type ViewParts, viewOf } from './view.ts'

const LOG_LEVELS = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency']

export interface Parts extends ViewParts {
  sessions: Sessions
  listening: Listening
  inFlight: InFlight
  /** Takes a request for one server through the pipeline. */
  handle(agent: Agent, serverId: string, request: McpRequest, caller: Caller, via: Via): Promise<void>
}

export interface Context {
  parts: Parts
  agent: Agent
  session: Session
  request: McpRequest
  caller: Caller
  /** Whether it came to `/v1/mcp/search`. */
  isSearch: boolean
}

/** Answers the caller, or gives a refusal. */
type Handler = (context: Context) => Promise<Refusal | undefined> | Refusal | undefined

const badParams = (message: string): Refusal =>
  new SpecifiedRefusal('invalid_request', message, { rpcCode: -32602, status: 200 })

function answer({ request, caller }: Context, result: object | string): undefined {
  const text = typeof result === 'string' ? result : JSON.stringify(result)
  const tagged = request.isModern ? withMembers(readJson(Buffer.from(text)), { resultType: '"complete"' }) : text
  return void caller.answer(200, [Buffer.from(resultText(caller.id, tagged))])
}

const accept = ({ caller }: Context): undefined => void caller.answer(202, [])

const views = async ({ parts, agent, session }: Context): Promise<ServerView[]> =>
  viewOf(parts, session, await grantsOf(parts.access, agent), true)

/** Takes a request to the server that it names. */
export async function passToServer({ parts, agent, session, request, caller }: Context): Promise<Refusal | undefined> {
  const routed = await new Router(parts, agent, session).route(request)
  if (routed instanceof Refusal) return routed
  return void (await parts.handle(agent, routed.server.id, routed.request, caller, session.via))
}

/** `items` are JSON texts, each after a comma. */
function answerList({ request, caller }: Context, member: string, items: Buffer[]): undefined {
  const [first, ...others] = items
  const rest = request.isModern ? `,"resultType":"complete",${JSON.stringify(UNCACHED).slice(1, -1)}` : ''
  const head = Buffer.from(`{"jsonrpc":"2.0","id":${caller.id},"result":{"${member}":[`)
  return void caller.answer(200, [head, ...(first ? [first.subarray(1)] : []), ...others, Buffer.from(`]${rest}}}`)])
}

const asItems = (texts: string[]): Buffer[] => texts.map((text) => Buffer.from(`,${text}`))

const listed = async (context: Context, kind: ListKind): Promise<Buffer[]> =>
  (await views(context)).flatMap((view) => view.listing.lists[kind].slices(permitted(view, kind)))

const list =
  (kind: ListKind): Handler =>
  async (context) =>
    answerList(context, kind, await listed(context, kind))

const listTools: Handler = async (context) => {
  if (!context.isSearch)
    return answerList(context, 'tools', [...(await listed(context, 'tools')), ...asItems(OWN_DEFINITIONS)])
  const servers = (await views(context)).filter((view) => permitted(view, 'tools').includes(true))
  const names = servers.map(({ grant }) => grant.server.name)
  return answerList(context, 'tools', asItems([...searchDefinitions(names), ...OWN_DEFINITIONS]))
}

const callTool: Handler = (context) =>
  context.request.tool?.startsWith('sable_') ? callOwnTool(context) : passToServer(context)

const callOwnTool: Handler = async (context) => {
  const { parts, agent, request, isSearch } = context
  const { tool, params } = request
  const own = OWN_TOOLS.get(tool as string)
  if (own) return answer(context, await own.run(parts.store, agent, params.arguments))
  if (isSearch && tool === SEARCH_TOOL)
    return answer(context, await searchTools(await views(context), params.arguments))
  if (!isSearch || tool !== CALL_TOOL) return passToServer(context)

  const [name, args] = [params.arguments?.get('name'), params.arguments?.get('arguments')]
  if (!name || !isCallableName(name.string() ?? '') || !['object', 'null', undefined].includes(args?.type)) {
    return answer(
      context,
      toolError('Give the name of a tool as "name", and its arguments as an object in "arguments".'),
    )
  }
  const real = await rewritten(request, agent, [
    replaceValue(params.name as JsonNode, name.text()),
    replaceValue(params.arguments as JsonNode, args?.type === 'object' ? args.bytes() : '{}'),
  ])
  return callTool({ ...context, request: real, isSearch: false })
}

const subscribe: Handler = async (context) => {
  const { parts, session, request, caller } = context
  const uri = request.params.uri?.string() ?? ''
  if (request.method === 'resources/unsubscribe') session.subscriptions.delete(uri)
  else if (isWithinBounds([...session.subscriptions, uri])) session.subscriptions.add(uri)
  else return badParams('This session has too many subscriptions. End some of them first.')
  await parts.sessions.save(session)
  const refusal = await passToServer(context)
  const hasFailed = refusal !== undefined || 'x-sable-error' in caller.headers
  if (hasFailed && session.subscriptions.delete(uri)) await parts.sessions.save(session)
  return refusal
}

const setLogLevel: Handler = async (context) => {
  const { parts, session, request } = context
  const level = request.params.level?.string() ?? ''
  if (!LOG_LEVELS.includes(level)) return badParams(`The level must be one of ${LOG_LEVELS.join(', ')}.`)
  session.logLevel = JSON.stringify(level)
  // A server that is slow to hear it holds up nothing, and one that is opened later is told then.
  for (const link of session.links.values()) void link.applyLogLevel()
  await parts.sessions.save(session)
  return answer(context, {})
}

/** A task belongs to a session with its server, so only the servers that this session has called are asked. */
const listTasks: Handler = async (context) => {
  const { parts, agent, session } = context
  const tasksOf = async ({ grant }: ServerLink, cursor?: string, pages = 1): Promise<string[]> => {
    const answered = await answerTo(agent, 'tasks/list', { cursor }, (request, caller) =>
      parts.handle(agent, grant.server.id, request, caller, session.via),
    )
    const page = answered?.get('result')
    const next = pages < MAX_PAGES ? page?.get('nextCursor')?.string() : undefined
    const later = next === undefined ? [] : await tasksOf(session.via(grant), next, pages + 1)
    return [...(page?.get('tasks')?.items() ?? []).map((task) => task.text()), ...later]
  }
  const links = [...session.links.values()].filter((link) => link.offers('tasks', 'list'))
  return answerList(context, 'tasks', asItems((await Promise.all(links.map((link) => tasksOf(link)))).flat()))
}

const inFlightOf = ({ parts, agent, session }: Context): Call[] =>
  parts.inFlight
    .list()
    .filter((call) => call.via && call.grant.agent.key.id === agent.key.id && call.session === session.id)

const cancel: Handler = (context) => {
  const id = context.request.params.requestId
  for (const { cancellation } of isId(id) ? namedBy(id, inFlightOf(context)) : []) cancellation.cancel(CANCELLED)
  return accept(context)
}

/** Passes a client's notification to those of its servers that it concerns. */
const tell =
  (concerns: (link: ServerLink, params: JsonNode | undefined) => boolean): Handler =>
  (context) => {
    const { node, params } = context.request.message as RpcRequest
    for (const link of context.session.links.values()) if (concerns(link, params)) void link.session.tell(node)
    return accept(context)
  }

const listen: Handler = async ({ parts, agent, session, request, caller }) =>
  void (await parts.listening.open(agent, session, request, caller))

const BOTH_ERAS: Record<string, Handler> = {
  'tools/list': listTools,
  'prompts/list': list('prompts'),
  'resources/list': list('resources'),
  'resources/templates/list': list('resourceTemplates'),
  'tools/call': callTool,
  'prompts/get': passToServer,
  'resources/read': passToServer,
  'completion/complete': passToServer,
  'tasks/get': passToServer,
  'tasks/cancel': passToServer,
  'notifications/cancelled': cancel,
}

const MODERN: Record<string, Handler> = {
  ...BOTH_ERAS,
  'server/discover': async (context) => answer(context, discoveryResult(instructionsOf(await views(context)))),
  'subscriptions/listen': listen,
  'tasks/update': passToServer,
}

const WITH_HANDSHAKE: Record<string, Handler> = {
  ...BOTH_ERAS,
  async initialize(context) {
    context.caller.headers[SESSION_HEADER] = context.session.id as string
    return answer(context, initializeResult(context.session.profile, instructionsOf(await views(context))))
  },
  ping: (context) => answer(context, {}),
  'logging/setLevel': setLogLevel,
  'resources/subscribe': subscribe,
  'resources/unsubscribe': subscribe,
  'tasks/result': passToServer,
  'tasks/list': listTasks,
  'notifications/initialized': accept,
  'notifications/roots/list_changed': tell(() => true),
  'notifications/progress': tell(({ requests }, params) => requests.wantsProgress(params?.get('progressToken'))),
  'notifications/tasks/status': tell(({ hasClientTasks }) => hasClientTasks),
}

/** A reply to nothing that is open here is dropped, as after a restart. */
const takeReply: Handler = async (context) => {
  const { session, request, caller } = context
  const reply = request.message as RpcResponse
  const link = [...session.links.values()].find(({ requests }) => requests.isAnsweredBy(reply))
  const checked = link && (await refuseSentSecrets(newCall(request, caller, link.grant), ownReply))
  if (checked instanceof Refusal) return checked
  link?.requests.reply(reply)
  return accept(context)
}

const endSession: Handler = async (context) => {
  const { parts, agent, session, caller } = context
  if (session.id === undefined) return void caller.answer(405, [])
  for (const { cancellation } of inFlightOf(context)) cancellation.cancel(CANCELLED)
  await parts.sessions.end(agent, session)
  return void caller.answer(200, [])
}

export function handlerFor({ method, outgoing, isModern }: McpRequest): Handler | undefined {
  if (method === undefined) return { POST: takeReply, GET: listen, DELETE: endSession }[outgoing.method]
  const handlers = isModern ? MODERN : WITH_HANDSHAKE
  return Object.hasOwn(handlers, method) ? handlers[method] : isNotification(method) ? accept : undefined
}
