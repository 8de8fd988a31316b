import { createParser } from 'eventsource-parser'

export interface SendOptions {
  method?: string
  /** `undefined` removes a usual one. */
  headers?: Record<string, string | undefined>
  signal?: AbortSignal
}

/** Speaks raw JSON-RPC to one URL with one key. It is no MCP client until it has been given a version header. */
export class RpcCaller {
  readonly url: string
  readonly headers: Record<string, string>
  #lastId = 0

  constructor(url: string, key: string, headers = {}) {
    this.url = url
    this.headers = {
      authorization: `Bearer ${key}`,
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      ...headers,
    }
  }

  /** Resolves as soon as the answer begins. An object becomes a JSON-RPC message; text and bytes go as they are. */
  open(body?: object | string | Uint8Array, { method = 'POST', headers, signal }: SendOptions = {}) {
    const isRaw = body === undefined || typeof body === 'string' || body instanceof Uint8Array
    const all = Object.entries({ ...this.headers, ...headers }).filter(([, value]) => value !== undefined)
    return fetch(this.url, {
      method,
      signal,
      headers: all,
      body: isRaw ? body : JSON.stringify({ jsonrpc: '2.0', ...body }),
    })
  }

  /** The whole answer. `json` is its last message. */
  async send(body?: object | string | Uint8Array, options?: SendOptions) {
    const response = await this.open(body, options)
    const text = await response.text()
    const isStream = response.headers.get('content-type') === 'text/event-stream'
    const messages = isStream ? await collect(eventsOf(new Response(text))) : text ? [JSON.parse(text)] : []
    const json = messages.at(-1)
    const refusal = json?.result?._meta?.sable_refusal ?? json?.error?.data
    const receipt = (refusal ?? json?.result?._meta)?.sable_receipt
    return {
      status: response.status,
      headers: response.headers,
      text,
      isStream,
      messages,
      json,
      receipt,
      code: refusal?.code,
      /** The sentence of an error, or of a refusal that came as a result. */
      message: json?.error?.message ?? (refusal && json.result.content[0].text),
    }
  }

  request(method: string, params?: object, options?: SendOptions) {
    return this.send({ id: ++this.#lastId, method, params }, options)
  }

  call(name: string, args: object = {}, options?: SendOptions) {
    return this.request('tools/call', { name, arguments: args }, options)
  }

  /** Opens a session of 2025-11-25, and sends its headers from now on. */
  async initialize() {
    const protocolVersion = '2025-11-25'
    const clientInfo = { name: 'test', version: '1' }
    const answer = await this.request('initialize', { protocolVersion, capabilities: {}, clientInfo })
    const session = answer.headers.get('mcp-session-id')
    Object.assign(this.headers, { 'mcp-protocol-version': protocolVersion }, session && { 'mcp-session-id': session })
    return answer
  }
}

/** The messages of an event stream, as they arrive. */
export async function* eventsOf(response: Response) {
  const ready = []
  const parser = createParser({ onEvent: ({ data }) => ready.push(JSON.parse(data)) })
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    parser.feed(chunk)
    yield* ready.splice(0)
  }
}

export async function collect<T>(items: AsyncIterable<T>) {
  const all: T[] = []
  for await (const item of items) all.push(item)
  return all
}
