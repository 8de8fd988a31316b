import { setTimeout as sleep } from 'node:timers/promises'
import { MIB, newServer } from '../../admin/servers/defaults.ts'
import { HOUR_MS } from '../../policy/periods.ts'
import { HttpTransport } from '../../upstream/http/transport.ts'
import { Upstream } from '../../upstream/upstream.ts'
import { withoutByteOrderMark } from '../../wire/byte-order-mark.ts'
import { LineReader, toLine } from '../../wire/lines.ts'
import { type Command, command, UsageError } from '../frame/command.ts'
import { Bridge } from './bridge.ts'

/** Over the largest answer that a gateway can be set to pass on. */
const MAX_MESSAGE_BYTES = 65 * MIB
const FAREWELL_MS = 1000

function readUrl(text: string): URL {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    throw new UsageError('URL must start with http:// or https://')
  const url = new URL(text)
  if (url.pathname === '/') url.pathname = '/v1/mcp'
  return url
}

/** The gateway is reached as any server is, so the address guard keeps the key off plain http to a public host. */
function gatewayAt(url: URL, key: string): Upstream {
  const limits = { allow_private: true, timeout_ms: HOUR_MS, max_response_bytes: MAX_MESSAGE_BYTES }
  const server = { ...newServer(url.origin), ...limits }
  const headers = { authorization: `Bearer ${key}` }
  return new Upstream(
    server,
    new HttpTransport(server, { transport: 'http', url: url.href, headers, marks: { authorization: 'plain' } }),
  )
}

export const connect: Command = command({
  args: { url: { type: 'positional', description: "The gateway's /v1/mcp or a proxy URL. The key is SABLE_API_KEY" } },
  async run({ args }) {
    const key = process.env.SABLE_API_KEY?.trim() ?? ''
    if (!/^[!-~]+$/.test(key)) throw new UsageError('Set SABLE_API_KEY to a key from "sablegw keys create"')
    const gateway = gatewayAt(readUrl(args.url), key)
    const bridge = new Bridge(gateway, (message) => {
      if (!process.stdout.write(toLine([message]))) for (const pending of bridge.inFlight.values()) pending.pause()
    })
    process.stdout.on('drain', () => {
      for (const pending of bridge.inFlight.values()) pending.resume()
    })
    const lines = new LineReader(
      MAX_MESSAGE_BYTES,
      (source, start, end) => {
        const line = withoutByteOrderMark(source.subarray(start, end))
        if (line.some((byte) => byte > 0x20)) bridge.take(line)
      },
      () => bridge.refuse(-32600, 'The message is too large.'),
    )
    for await (const chunk of process.stdin) lines.push(chunk)
    lines.end()
    await bridge.drain()
    await Promise.race([bridge.close(), sleep(FAREWELL_MS, undefined, { ref: false })])
    await gateway.transport.close(true)
  },
})
