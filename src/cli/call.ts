import { text } from 'node:stream/consumers'
import { change } from '../admin/change.ts'
import { registeredServer } from '../admin/servers/registered.ts'
import { callTool } from '../gateway/call-tool.ts'
import { Gateway } from '../gateway/gateway.ts'
import { formatUsd } from '../policy/money.ts'
import { withoutByteOrderMark } from '../wire/byte-order-mark.ts'
import { borrowCanonical } from '../wire/canonical.ts'
import { indentJson } from '../wire/indent-json.ts'
import { JsonError, type JsonNode, readJson } from '../wire/json.ts'
import { printable } from '../wire/printable.ts'
import { type Command, command, UsageError } from './frame/command.ts'
import { note, print } from './terminal/output.ts'

function readArguments(json: string): JsonNode {
  try {
    const node = readJson(withoutByteOrderMark(Buffer.from(json)))
    if (node.type === 'object') return node
  } catch (error) {
    throw error instanceof JsonError ? new UsageError(`--args is not valid JSON: ${error.message}`) : error
  }
  throw new UsageError('--args takes a JSON object')
}

/** From its bytes, so that no number is rounded. */
const asJson = (node: JsonNode): string => indentJson(Buffer.from(borrowCanonical(node)).toString())

/** Text as it is, and anything else as JSON. */
function describeResult(result: JsonNode): string {
  const blocks = result.get('content')?.items() ?? []
  const shown = blocks.map((block) => block.get('text')?.string() ?? asJson(block))
  return shown.length > 0 ? shown.join('\n') : asJson(result.get('structuredContent') ?? result)
}

export const call: Command = command({
  args: {
    server: { type: 'positional', description: "The server's name or id" },
    tool: { type: 'positional', description: "The tool's own name" },
    key: { type: 'string', required: true, valueHint: 'NAME', description: 'The key whose rules and budget apply' },
    args: { type: 'string', valueHint: 'JSON', description: 'The arguments, or - to read them from standard input' },
  },
  async run({ args, json, admin }) {
    const input = readArguments(args.args === '-' ? await text(process.stdin) : (args.args ?? '{}'))
    const operator = await admin()
    const { store } = operator
    const key = await store.keys.resolve(args.key)
    const server = await registeredServer(store, args.server)
    // The receipt names only the key, so this says whose hand it was.
    await change(operator, ({ record }) =>
      record({ action: 'key.call', subject: key.id, key_id: key.id, server_id: server.id }),
    )

    const gateway = new Gateway(store)
    const interrupt = (): void => void gateway.close(0)
    process.once('SIGINT', interrupt).once('SIGTERM', interrupt)
    const answer = await callTool(gateway, key.id, server.name, args.tool, input).finally(() => gateway.close(0))

    const result = answer.get('result')
    const error = answer.get('error')
    const refusal = result?.get('_meta')?.get('sable_refusal') ?? error?.get('data')
    const code = refusal?.get('code')?.string()
    if (json) print(asJson(result ?? answer))
    else if (result && !code) print(describeResult(result))
    if (error || code) {
      const message = result ? describeResult(result) : error?.get('message')?.string()
      note(printable(`${code ?? 'The server answered with an error'}: ${message}`))
    }
    const receipt = result?.get('_meta')?.get('sable_receipt')?.value() as
      | { request_id: string; cost_micro_usd: number }
      | undefined
    if (receipt && !json) note(`Receipt ${receipt.request_id}, ${formatUsd(receipt.cost_micro_usd)}.`)
    return result && result.get('isError')?.value() !== true ? 0 : 1
  },
})
