import { Refusal } from '../../policy/refusal.ts'
import { DeferredRequest } from '../../upstream/client/deferred-request.ts'
import { ModernHeaders } from '../../upstream/client/modern-headers.ts'
import { outgoingRequest } from '../../upstream/client/requests.ts'
import { ClientSession } from '../../upstream/client/session.ts'
import { forOperator } from '../../upstream/failures.ts'
import type { Failed, Listener, Outcome, PendingRequest } from '../../upstream/route.ts'
import type { Upstream } from '../../upstream/upstream.ts'
import { editedBuffer } from '../../wire/edited-bytes.ts'
import { JsonError, type JsonNode, readJson } from '../../wire/json.ts'
import { VERSION_HEADER, VERSION_META } from '../../wire/mcp.ts'
import { errorText, idKey, isId, isUnreadable, type RpcMessage, type RpcRequest, readMessage } from '../../wire/rpc.ts'
import { setMember } from '../../wire/splice.ts'

/** Outside the range that JSON-RPC reserves. */
const GATEWAY_FAILED = 50200
const CANCELLED = new Refusal('cancelled', 'The client cancelled this request.')
const SENDER = { keyId: 'connect', headers: {} }

const modernVersion = ({ params }: RpcRequest): string | undefined => params?.get('_meta')?.get(VERSION_META)?.string()

/** Carries a stdio client's messages to a gateway. Every request gets a response, whatever becomes of it. */
export class Bridge {
  readonly inFlight: Map<RpcRequest, PendingRequest> = new Map()
  readonly #gateway: Upstream
  readonly #write: (message: Uint8Array) => void
  readonly #listener: Listener
  readonly #modernHeaders = new ModernHeaders()
  readonly #unfinished = new Set<Promise<unknown>>()
  #session: ClientSession | undefined

  constructor(gateway: Upstream, write: (message: Uint8Array) => void) {
    this.#gateway = gateway
    this.#write = write
    this.#listener = {
      onEvent({ node }) {
        write(node.bytes())
        return true
      },
    }
  }

  take(line: Buffer): void {
    try {
      const message = readMessage(line)
      const sent = message.method !== undefined && message.id ? this.#ask(message, message.id) : this.#tell(message)
      this.#unfinished.add(sent)
      void sent.finally(() => this.#unfinished.delete(sent))
    } catch (error) {
      if (!isUnreadable(error)) throw error
      const id = error instanceof JsonError ? undefined : readJson(line).get('id')
      this.refuse(error instanceof JsonError ? -32700 : -32600, `The message was not sent: ${error.message}.`, id)
    }
  }

  refuse(code: number, message: string, id?: JsonNode): void {
    this.#write(Buffer.from(errorText(isId(id) ? id.text() : 'null', code, message)))
  }

  /** The client has no more to say. What it has asked is still answered. */
  async drain(): Promise<void> {
    for (const [{ method }, pending] of this.inFlight) if (method === 'subscriptions/listen') pending.abort(CANCELLED)
    await Promise.all(this.#unfinished)
  }

  async close(): Promise<void> {
    await this.#session?.close()
  }

  async #tell(message: RpcMessage): Promise<unknown> {
    // The session has said this already.
    if (message.method === 'notifications/initialized') return this.#session?.listen(this.#listener)
    const id = message.method === 'notifications/cancelled' ? message.params?.get('requestId') : undefined
    const [request, pending] =
      [...this.inFlight].find(([it]) => isId(id) && idKey(it.id as JsonNode) === idKey(id)) ?? []
    // From 2026-07-28 on, hanging up is what cancels.
    if (!(request && modernVersion(request))) {
      await (this.#session?.tell(message.node) ?? this.#send(message.node).outcome)
    }
    return pending?.abort(CANCELLED, true)
  }

  async #ask(request: RpcRequest, id: JsonNode): Promise<void> {
    const pending = this.#start(request)
    this.inFlight.set(request, pending)
    const outcome = await pending.outcome
    this.inFlight.delete(request)
    if (outcome.failure === CANCELLED) return
    const answer = outcome.response?.node ?? jsonIn(outcome.errorBody)
    if (!answer?.get('jsonrpc')) return this.refuse(GATEWAY_FAILED, explain(outcome as Failed, answer), id)
    if (request.method === 'tools/list') this.#modernHeaders.learn(answer.get('result')?.get('tools')?.items() ?? [])
    this.#write(editedBuffer(answer.source, [setMember(answer, 'id', id.text())]))
  }

  #start(request: RpcRequest): PendingRequest {
    const { method, node } = request
    const version = modernVersion(request)
    if (version) return this.#send(node, { [VERSION_HEADER]: version, ...this.#modernHeaders.for(node) })
    if (method !== 'initialize') {
      return this.#session?.ask(outgoingRequest(SENDER, 'POST', node), this.#listener) ?? this.#send(node)
    }
    void this.#session?.close()
    const session = new ClientSession(this.#gateway, { ...SENDER, initialize: node })
    this.#session = session
    return new DeferredRequest(async () => {
      const opened = await session.open()
      return 'failure' in opened ? opened : opened.outcome
    })
  }

  /** Outside any session. */
  #send(message: JsonNode, headers = {}): PendingRequest {
    return this.#gateway.ask(outgoingRequest({ ...SENDER, headers }, 'POST', message), this.#listener)
  }
}

function jsonIn(body: Outcome['errorBody']): JsonNode | undefined {
  try {
    return body && readJson(body)
  } catch {
    return undefined
  }
}

function explain({ status, failure }: Failed, body: JsonNode | undefined): string {
  if (status < 300) return `${forOperator(failure)} Check that "sablegw serve" is running.`
  return `The gateway answered HTTP ${status}. ${body?.get('error')?.get('message')?.string() ?? 'Check the URL.'}`
}
