import { Refusal } from '../../policy/refusal.ts'
import { META_PREFIX } from '../../wire/mcp.ts'
import { resultText } from '../../wire/rpc.ts'
import type { Access } from '../access.ts'
import type { Caller } from '../answer/caller.ts'
import type { Agent } from '../keys/agent.ts'
import type { McpRequest } from '../request/read-request.ts'

interface Watcher {
  agent: Agent
  caller: Caller
  /** The `_meta` member that ties a notice to a `subscriptions/listen`. A GET has none. */
  subscription: string | undefined
  wantsNotices: boolean
  /** Changes when the key's servers or rules do. */
  view: string
}

/** The streams on which clients of the one URL hear that its tools have changed. */
export class Watchers {
  readonly #access: Access
  readonly #viewOf: (agent: Agent) => Promise<string>
  readonly #all = new Set<Watcher>()
  #revision = 0

  constructor(access: Access, viewOf: (agent: Agent) => Promise<string>) {
    this.#access = access
    this.#viewOf = viewOf
  }

  async add(agent: Agent, request: McpRequest, caller: Caller): Promise<void> {
    const subscription = request.method && `"_meta":{"${META_PREFIX}subscriptionId":${caller.id}}`
    const wantsNotices = !subscription || request.params.notifications?.get('toolsListChanged')?.text() === 'true'
    this.#all.add({ agent, caller, subscription, wantsNotices, view: await this.#viewOf(agent) })
    caller.startStream()
    const granted = `"notifications":{${wantsNotices ? '"toolsListChanged":true' : ''}}`
    if (subscription) notify(caller, 'subscriptions/acknowledged', `${subscription},${granted}`)
  }

  announce(keyId: string): void {
    for (const watcher of this.#all) if (watcher.agent.key.id === keyId) announceTo(watcher)
  }

  async review(revision: number, now: number): Promise<void> {
    for (const watcher of this.#all) {
      const agent = await this.#access.agent(watcher.agent.key.id)
      if (agent instanceof Refusal || watcher.caller.isGone) {
        this.#end(watcher, agent instanceof Refusal ? agent : undefined)
        continue
      }
      const view = revision === this.#revision ? watcher.view : await this.#viewOf(agent)
      if (view !== watcher.view) announceTo(watcher)
      watcher.view = view
      watcher.caller.keepAlive(now)
    }
    this.#revision = revision
  }

  close(): void {
    for (const watcher of this.#all) this.#end(watcher)
  }

  #end(watcher: Watcher, refusal?: Refusal): void {
    const { caller, subscription } = watcher
    this.#all.delete(watcher)
    if (!subscription) caller.answer(200, [])
    else if (refusal) caller.refuse(refusal)
    else caller.answer(200, [Buffer.from(resultText(caller.id, `{"resultType":"complete",${subscription}}`))])
  }
}

function announceTo({ caller, subscription, wantsNotices }: Watcher): void {
  if (wantsNotices) notify(caller, 'tools/list_changed', subscription ?? '')
}

function notify(caller: Caller, name: string, members: string): void {
  caller.relay(Buffer.from(`{"jsonrpc":"2.0","method":"notifications/${name}","params":{${members}}}`))
}
