import type { Refusal } from '../../policy/refusal.ts'
import type { JsonNode } from '../../wire/json.ts'
import { META_PREFIX } from '../../wire/mcp.ts'
import { withMembers } from '../../wire/object-text.ts'
import { type RpcRequest, resultText } from '../../wire/rpc.ts'
import type { Caller } from '../answer/caller.ts'
import type { Agent } from '../keys/agent.ts'

const SUBSCRIPTION_META = `${META_PREFIX}subscriptionId`

export const CHANGING_LISTS = ['tools', 'prompts', 'resources'] as const
export type ChangingList = (typeof CHANGING_LISTS)[number]

/** What a `subscriptions/listen` was granted. */
export interface Filter {
  lists: ChangingList[]
  uris: string[]
}

/** A stream on which a client listens: a GET, which takes everything, or a `subscriptions/listen`. */
export class Stream {
  /** As it was when it opened the stream, which ends with the secret that it showed then. */
  readonly agent: Agent
  readonly caller: Caller
  readonly filter: Filter | undefined
  /** Each changes when what the client would be listed does. */
  versions: Record<ChangingList, string>
  /** What `versions` were worked out from. */
  checkedFor = ''

  constructor(agent: Agent, caller: Caller, versions: Stream['versions'], filter?: Filter) {
    this.agent = agent
    this.caller = caller
    this.versions = versions
    this.filter = filter
    caller.startStream()
    if (!filter) return
    const lists = filter.lists.map((list) => [`${list}ListChanged`, true])
    const granted = {
      ...Object.fromEntries(lists),
      ...(filter.uris.length > 0 && { resourceSubscriptions: filter.uris }),
    }
    this.#notify('notifications/subscriptions/acknowledged', undefined, { notifications: JSON.stringify(granted) })
  }

  /** Gives whether the client took it. One that does not read loses its messages, so that they do not pile up. */
  send({ id, method, params, node }: RpcRequest): boolean {
    if (this.caller.isGone || this.caller.isCongested) return false
    if (this.filter) {
      // An update may be of a part of what was subscribed to.
      const uri = method === 'notifications/resources/updated' && !id ? params?.get('uri')?.string() : undefined
      if (!this.filter.uris.some((subscribed) => uri?.startsWith(subscribed))) return false
      this.#notify(method, params)
    } else this.caller.relay(node.source as Buffer)
    return true
  }

  announceChanges(versions: Stream['versions']): void {
    for (const list of this.filter?.lists ?? CHANGING_LISTS) {
      if (versions[list] !== this.versions[list]) this.#notify(`notifications/${list}/list_changed`)
    }
    this.versions = versions
  }

  end(refusal?: Refusal): void {
    const { caller, filter } = this
    const result = `{"resultType":"complete","_meta":{"${SUBSCRIPTION_META}":${caller.id}}}`
    if (filter && refusal) caller.refuse(refusal)
    else caller.answer(200, filter ? [Buffer.from(resultText(caller.id, result))] : [])
  }

  #notify(method: string, params?: JsonNode, more: Record<string, string> = {}): void {
    const meta = this.filter && { _meta: withMembers(params?.get('_meta'), { [SUBSCRIPTION_META]: this.caller.id }) }
    const text = `{"jsonrpc":"2.0","method":"${method}","params":${withMembers(params, { ...more, ...meta })}}`
    this.caller.relay(Buffer.from(text))
  }
}
