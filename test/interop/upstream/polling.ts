import { result, text } from './content.ts'

const stream = (body: string) => new Response(body, { headers: { 'content-type': 'text/event-stream' } })

/** `test_reconnection` hangs up before it answers, and gives its result to whoever comes back for it. */
export async function servePolling(request: Request) {
  const [, id] = /^poll:(.*)/.exec(request.headers.get('last-event-id') ?? '') ?? []
  if (id)
    return stream(`id: end\ndata: {"jsonrpc":"2.0","id":${id},"result":${JSON.stringify(result(text('Back')))}}\n\n`)
  const message = await request
    .clone()
    .json()
    .catch(() => ({}))
  if (message.params?.name !== 'test_reconnection') return undefined
  return stream(`id: poll:${JSON.stringify(message.id)}\nretry: 100\ndata: \n\n`)
}
