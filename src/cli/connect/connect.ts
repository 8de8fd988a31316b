import { once } from 'node:events'
import { LineReader, toLine } from '../../wire/lines.ts'
import { type Command, command, UsageError } from '../frame/command.ts'
import { Bridge } from './bridge.ts'
import { GatewayClient, MAX_MESSAGE_BYTES } from './gateway-client.ts'

function readUrl(text: string): URL {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    throw new UsageError('URL must start with http:// or https://')
  const url = new URL(text)
  if (url.pathname === '/') url.pathname = '/v1/mcp'
  return url
}

export const connect: Command = command({
  args: { url: { type: 'positional', description: "The gateway's /v1/mcp or a proxy URL. The key is SABLE_API_KEY" } },
  async run({ args }) {
    const key = process.env.SABLE_API_KEY?.trim() ?? ''
    if (!/^[!-~]+$/.test(key)) throw new UsageError('Set SABLE_API_KEY to a key from "sablegw keys create"')
    const client = new GatewayClient(readUrl(args.url), key)
    let drained: Promise<unknown> | undefined
    const bridge = new Bridge(client, (message) => {
      if (process.stdout.write(toLine([message]))) return undefined
      drained ??= once(process.stdout, 'drain').then(() => {
        drained = undefined
      })
      return drained
    })
    const lines = new LineReader(
      MAX_MESSAGE_BYTES,
      (source, start, end) => end > start && bridge.take(source.subarray(start, end)),
      () => bridge.refuse(-32600, 'The message is too large.'),
    )
    for await (const chunk of process.stdin) lines.push(chunk)
    lines.end()
    await bridge.finish()
    await client.close()
  },
})
