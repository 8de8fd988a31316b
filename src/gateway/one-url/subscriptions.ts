/** Makes the requests that a client's subscriptions need of its servers, each under the key's rules. */

import type { JsonNode } from '../../wire/json.ts'
import { readJson } from '../../wire/json.ts'
import { readMessage } from '../../wire/rpc.ts'
import { Caller } from '../answer/caller.ts'
import type { Agent } from '../keys/agent.ts'
import { interpret, type McpRequest } from '../request/read-request.ts'
import type { Session } from './session.ts'
import { CHANGING_LISTS, type Filter } from './stream.ts'

/** Bounds what a session makes the gateway keep. */
const MAX_SUBSCRIBED_LENGTH = 32 * 1024
const MAX_URIS_A_STREAM = 200

export const isWithinBounds = (uris: Iterable<string>): boolean => [...uris].join().length <= MAX_SUBSCRIBED_LENGTH

/** Takes a request of the session's to its server. */
export type Pass = (agent: Agent, session: Session, request: McpRequest, caller: Caller) => Promise<void>

/** The answer to a request that the gateway makes in the client's name. */
export async function answerTo(
  agent: Agent,
  method: string,
  params: object,
  pass: (request: McpRequest, caller: Caller) => Promise<void>,
): Promise<JsonNode | undefined> {
  const message = readMessage(Buffer.from(JSON.stringify({ jsonrpc: '2.0', id: 0, method, params })))
  const caller = new Caller()
  await pass(interpret('POST', {}, message, agent.key), caller)
  return caller.answered?.length ? readJson(caller.answered) : undefined
}

export class Subscriptions {
  readonly #pass: Pass

  constructor(pass: Pass) {
    this.#pass = pass
  }

  /** What of a `subscriptions/listen` is granted. */
  async grant(agent: Agent, session: Session, asked: JsonNode | undefined): Promise<Filter> {
    const lists = CHANGING_LISTS.filter((list) => asked?.get(`${list}ListChanged`)?.text() === 'true')
    const named = asked?.get('resourceSubscriptions')?.items() ?? []
    const uris: string[] = []
    for (const uri of new Set(named.slice(0, MAX_URIS_A_STREAM).flatMap((node) => node.string() ?? []))) {
      if (
        isWithinBounds([...uris, uri]) &&
        (await this.#ask(agent, session, 'resources/subscribe', uri))?.get('result')
      )
        uris.push(uri)
    }
    return { lists, uris }
  }

  /** Ends those that none of the session's other streams wants. */
  async release(agent: Agent, session: Session, { uris }: Filter): Promise<void> {
    for (const uri of uris) {
      if (!wantedByStreams(session).includes(uri)) await this.#ask(agent, session, 'resources/unsubscribe', uri)
    }
  }

  /** Makes them again, in sessions with the servers that are new. One that a server was not there for stays due. */
  async renew(agent: Agent, session: Session): Promise<void> {
    session.needsResubscribing = false
    for (const uri of new Set([...session.subscriptions, ...wantedByStreams(session)])) {
      const answer = await this.#ask(agent, session, 'resources/subscribe', uri)
      const code = answer?.get('error')?.get('data')?.get('code')?.string()
      if (code && code !== 'policy_denied') session.needsResubscribing = true
    }
  }

  #ask(agent: Agent, session: Session, method: string, uri: string): Promise<JsonNode | undefined> {
    return answerTo(agent, method, { uri }, (...asked) => this.#pass(agent, session, ...asked))
  }
}

const wantedByStreams = ({ streams }: Session): string[] => [...streams].flatMap(({ filter }) => filter?.uris ?? [])
