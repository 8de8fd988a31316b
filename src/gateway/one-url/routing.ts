/** Finds the server that a request on the one URL is for, and puts the request in that server's own names. */
import { Refusal } from '../../policy/refusal.ts'
import { readEdited } from '../../receipts/large/read-edited.ts'
import { fingerprintTaken, LARGE_BYTES } from '../../receipts/large/read-large.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { JsonNode } from '../../wire/json.ts'
import { asMessage } from '../../wire/rpc.ts'
import { type Edit, replaceValue } from '../../wire/splice.ts'
import { isCallableName } from '../../wire/tool-name.ts'
import type { Agent } from '../keys/agent.ts'
import { currentPins } from '../listings/pins.ts'
import { interpret, type McpRequest } from '../request/read-request.ts'
import { unknownTask } from '../tasks/stages.ts'
import {
  type Address,
  hashSuffix,
  isHashed,
  isWebUri,
  RESOURCE_SCHEME,
  readName,
  readTaskId,
  readUri,
} from './names.ts'
import type { Session } from './session.ts'
import { grantsOf, permittedItems, type ServerView, type ViewParts, viewOf } from './view.ts'

const noSuch = (noun: string, advice: string): Refusal =>
  new Refusal('policy_denied', `This key has no such ${noun}. Use one from ${noun}s/list${advice}.`)

const NO_SUCH = {
  tool: noSuch('tool', ', named server__tool'),
  prompt: noSuch('prompt', ', named server__prompt'),
  resource: noSuch('resource', ', with its URI as given there'),
}

export interface Target {
  server: Server
  /** What that server calls the thing. */
  own: string
}

const only = <T>(candidates: T[]): T | undefined => (candidates.length === 1 ? candidates[0] : undefined)

/** The strings in a value, at any depth. */
function stringsIn(node: JsonNode): JsonNode[] {
  if (node.type === 'string') return [node]
  return [...node.items(), ...node.entries().map(([, value]) => value)].flatMap(stringsIn)
}

/** A model hands a link back to the server that gave it, which knows only its own URI. */
function ownUrisIn(args: JsonNode | undefined, server: Server): Edit[] {
  const prefix = `${RESOURCE_SCHEME}${server.name}/`
  if (!args || !(args.bytes() as Buffer).includes('sablegw:')) return []
  return stringsIn(args).flatMap((node) => {
    const text = node.string() as string
    return text.startsWith(prefix) && !/\s/.test(text)
      ? replaceValue(node, JSON.stringify(text.slice(prefix.length)))
      : []
  })
}

/** The request as if its caller had written it with these edits. */
export async function rewritten({ outgoing }: McpRequest, { key }: Agent, edits: Edit[]): Promise<McpRequest> {
  const changed = asMessage(await readEdited(outgoing.message as JsonNode, edits, key.root_id))
  const request = interpret('POST', outgoing.headers, changed, key)
  // The session with the server writes `_meta` itself.
  return { ...request, outgoing: { ...request.outgoing, edits: [] } }
}

export class Router {
  readonly #parts: ViewParts
  readonly #agent: Agent
  readonly #session: Session

  constructor(parts: ViewParts, agent: Agent, session: Session) {
    this.#parts = parts
    this.#agent = agent
    this.#session = session
  }

  async route(request: McpRequest): Promise<{ server: Server; request: McpRequest } | Refusal> {
    const { method, params, outgoing } = request
    const isOfPrompt = method === 'prompts/get' || params.ref?.get('type')?.string() === 'ref/prompt'
    const noun = method === 'tools/call' ? 'tool' : isOfPrompt ? 'prompt' : 'resource'
    const member = noun === 'resource' ? 'uri' : 'name'
    const isOfTask = method?.startsWith('tasks/')
    const node = isOfTask ? params.taskId : method === 'completion/complete' ? params.ref?.get(member) : params[member]
    const given = node?.string() ?? ''
    const target = await (isOfTask ? this.#at(readTaskId(given)) : this[noun](given))
    if (!target || !node) return isOfTask ? unknownTask(request) : NO_SUCH[noun]

    const { server, own } = target
    const edits = [replaceValue(node, JSON.stringify(own)), ...ownUrisIn(params.arguments, server)]
    // Most requests are calls in which only the name changes, and their arguments need not be read again. Large ones
    // are, on the reading thread, if their fingerprint was taken under another name.
    const isRead = node.source.length < LARGE_BYTES || fingerprintTaken(params.arguments, own) !== undefined
    const isPlainCall = noun === 'tool' && edits.length === 1 && isRead
    return {
      server,
      request: isPlainCall
        ? { ...request, tool: own, outgoing: { ...outgoing, edits } }
        : await rewritten(request, this.#agent, edits),
    }
  }

  /** An app calls its own server's tools by their bare names. */
  async tool(name: string): Promise<Target | undefined> {
    const target = await this.#named('tools', name)
    if (target) return isCallableName(target.own) ? target : undefined
    const apps = (await this.#views(false)).filter((view) => {
      const tools = permittedItems(view, 'tools')
      return tools.some(({ hasApp }) => hasApp) && tools.some(({ id }) => id === name)
    })
    const view = only(apps)
    return view && { server: view.grant.server, own: name }
  }

  prompt(name: string): Promise<Target | undefined> {
    return this.#named('prompts', name)
  }

  /** A URI that a server mentioned in its text has no prefix. It is read if just one server can be meant. */
  async resource(uri: string): Promise<Target | undefined> {
    const target = await this.#at(readUri(uri))
    if (target || uri.startsWith(RESOURCE_SCHEME) || isWebUri(uri)) return target
    const hasIt = (view: ServerView): boolean =>
      permittedItems(view, 'resources').some(({ id }) => id === uri) ||
      permittedItems(view, 'resourceTemplates').some(({ id }) => uri.startsWith(id.split('{')[0] || '{'))
    const view = only((await this.#views(true)).filter(hasIt))
    return view && { server: view.grant.server, own: uri }
  }

  /** The plain `server__name` works even for what is listed under a hashed name. */
  #named(kind: 'tools' | 'prompts', name: string): Promise<Target | undefined> {
    return isHashed(name) ? this.#hashed(kind, name) : this.#at(readName(name))
  }

  async #hashed(kind: 'tools' | 'prompts', name: string): Promise<Target | undefined> {
    for (const server of await this.#parts.access.servers()) {
      if (!name.startsWith(`${server.name}__`) || !this.#agent.mayUse(server)) continue
      const find = (names: Iterable<string>): string | undefined =>
        [...names].find((own) => name.endsWith(hashSuffix(server.name, own)))
      const known = kind === 'tools' ? find((await currentPins(this.#parts.store, server)).keys()) : undefined
      const views = known === undefined ? await this.#views(true, server) : []
      const own = known ?? find(views.flatMap(({ listing }) => listing.lists[kind].items.map(({ id }) => id)))
      if (own !== undefined) return { server, own }
    }
    return undefined
  }

  async #at(address: Address | undefined): Promise<Target | undefined> {
    const [name, own] = address ?? []
    const server = (await this.#parts.access.servers()).find((it) => it.name === name && this.#agent.mayUse(it))
    return server && own ? { server, own } : undefined
  }

  async #views(waits: boolean, only?: Server): Promise<ServerView[]> {
    const grants = (await grantsOf(this.#parts.access, this.#agent)).filter(
      ({ server }) => server.id === (only ?? server).id,
    )
    return viewOf(this.#parts, this.#session, grants, waits)
  }
}
