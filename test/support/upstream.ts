import { once } from 'node:events'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { serveOnLoopback } from './loopback.ts'

/** A request as the mock got it, with ways to answer it. */
export class Seen {
  readonly method: string
  readonly url: string
  readonly headers: IncomingMessage['headers']
  readonly body: string
  readonly message
  readonly response: ServerResponse
  /** Resolves when the answer has ended or the gateway has hung up. */
  readonly closed: Promise<unknown>

  constructor(request: IncomingMessage, body: string, response: ServerResponse) {
    this.method = request.method as string
    this.url = request.url as string
    this.headers = request.headers
    this.body = body
    this.message = body ? JSON.parse(body) : undefined
    this.response = response
    this.closed = once(response, 'close')
  }

  /** The text of a response to this request. A string is taken as JSON text. */
  resultText(result: object | string) {
    const json = typeof result === 'string' ? result : JSON.stringify(result)
    return `{"jsonrpc":"2.0","id":${JSON.stringify(this.message.id)},"result":${json}}`
  }

  /** Answers in JSON, or with a last event if a stream was started. */
  reply(result: object | string, headers = {}) {
    if (this.response.headersSent) this.event(this.resultText(result)).response.end()
    else this.send(200, this.resultText(result), headers)
  }

  send(status: number, body: string | Uint8Array = '', headers = {}) {
    this.response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(body)
  }

  /** Writes raw text to an event stream, starting it if need be. */
  stream(text = '') {
    if (!this.response.headersSent) this.response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders()
    this.response.write(text)
    return this
  }

  event(message: object | string) {
    const json = typeof message === 'string' ? message : JSON.stringify({ jsonrpc: '2.0', ...message })
    return this.stream(`event: message\ndata: ${json}\n\n`)
  }
}

export const text = (words: string) => ({ content: [{ type: 'text', text: words }] })
export const tool = (name: string, description = `The ${name} tool`) => ({
  name,
  description,
  inputSchema: { type: 'object' },
})

/** A server on loopback that remembers what it was sent. Put a handler in `on`, under a method, `GET` or `DELETE`. */
export async function startUpstream(toolNames = ['echo', 'add', 'secret']) {
  let sessions = 0
  const mock = {
    url: '',
    seen: [] as Seen[],
    tools: toolNames.map((name) => tool(name)) as object[],
    on: {
      initialize: (seen) => {
        const { protocolVersion } = seen.message.params
        const result = { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'mock', version: '1' } }
        seen.reply(result, { 'mcp-session-id': `session-${++sessions}` })
      },
      'tools/list': (seen) => seen.reply({ tools: mock.tools }),
      'tools/call': (seen) => seen.reply(text(`ran ${seen.message.params.name}`)),
      GET: (seen) => seen.send(405),
      DELETE: (seen) => seen.send(200),
    } as Record<string, (seen: Seen) => unknown>,
    calls: () => mock.seen.filter(({ message }) => message?.method === 'tools/call'),
    /** Leaves the next request of this kind unanswered, and hands it over. */
    next: (kind = 'tools/call') =>
      new Promise<Seen>((resolve) => {
        const usual = mock.on[kind]
        mock.on[kind] = (seen) => {
          mock.on[kind] = usual
          resolve(seen)
        }
      }),
    stop: () => server.stop(),
  }
  const server = await serveOnLoopback(async (request, response) => {
    const chunks = await request.toArray().catch(() => undefined)
    if (!chunks) return
    const seen = new Seen(request, Buffer.concat(chunks).toString(), response)
    mock.seen.push(seen)
    const handler = mock.on[seen.message ? seen.message.method : seen.method]
    if (handler) handler(seen)
    else if (seen.message?.method && seen.message.id !== undefined) seen.reply({})
    else seen.send(202)
  })
  mock.url = server.url
  return mock
}
