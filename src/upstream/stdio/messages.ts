/** Reading and rewriting the messages that pass between callers and a process. */

import { isUtf8 } from 'node:buffer'
import { editedBuffer, editedBuffers } from '../../wire/edited-bytes.ts'
import { type JsonNode, readJson } from '../../wire/json.ts'
import { toLine } from '../../wire/lines.ts'
import { CAPABILITIES_META, META_PREFIX } from '../../wire/mcp.ts'
import { errorText } from '../../wire/rpc.ts'
import { type Edit, removeMembers, replaceValue } from '../../wire/splice.ts'

export const SUBSCRIPTION_ID: string = `${META_PREFIX}subscriptionId`

const MAX_NOISE_BYTES = 1 << 20

export const metaOf = (message: JsonNode): JsonNode | undefined => message.get('params')?.get('_meta')

export const editedLine = (message: JsonNode, edits: Edit[]): Buffer => toLine(editedBuffers(message.source, edits))

export const editedBytes = (message: JsonNode, edits: Edit[]): Buffer => editedBuffer(message.source, edits)

export const lineOf = (json: string): Buffer => Buffer.from(`${json}\n`)

export const noticeLine = (method: string, params?: object): Buffer =>
  lineOf(JSON.stringify({ jsonrpc: '2.0', method, params }))

/** Our ids are numbers, which a careless server may send back as strings. */
export const numberOf = (id: JsonNode | undefined): number => Number(id?.string() ?? id?.text())

export const errorBytes = (idText: string, code: number, message: string): Buffer =>
  Buffer.from(errorText(idText, code, message))

/**
 * A request under an id of ours, which is its progress token too. The caller's roots are withheld: servers take them
 * in place of the folders that the operator named, so an agent could open the gateway's whole disk to itself.
 */
export function requestLine(request: JsonNode, id: number): Buffer {
  const params = request.get('params')
  const meta = params?.get('_meta')
  const edits: Edit[] = []
  for (const node of [request.get('id'), meta?.get('progressToken')]) if (node) edits.push(replaceValue(node, `${id}`))
  for (const declared of [params?.get('capabilities'), meta?.get(CAPABILITIES_META)]) {
    if (declared?.get('roots')) edits.push(...removeMembers(declared, ['roots']))
  }
  return editedLine(request, edits)
}

/** The message on a line of output, or nothing if the line is noise. */
export function readOutput(line: Buffer): JsonNode | undefined {
  // A byte order mark, or a prompt or progress bar without a newline, ends up in front of the next message.
  const start = line[0] === 0x7b ? 0 : line.toString('latin1', 0, MAX_NOISE_BYTES).search(/\{\s*"/)
  if (start === -1) return undefined
  try {
    const message = readJson(start === 0 ? line : line.subarray(start))
    // A request or notification after other text is a log of one.
    const isQuoted = start > 0 && message.get('method') && line.toString('utf8', 0, start).trim() !== ''
    return message.get('jsonrpc') && !isQuoted ? message : undefined
  } catch {
    // Clients read text in a Windows code page as UTF-8 too, with a mark for each byte that is none.
    return isUtf8(line) ? undefined : readOutput(Buffer.from(line.toString()))
  }
}

const VERSION = String.raw`(?:"jsonrpc"\s*:\s*"2.0"\s*,\s*)?`
const ID_FIRST = new RegExp(String.raw`^\s*\{\s*${VERSION}"id"\s*:\s*(\d+)\s*,\s*${VERSION}"(?:result|error)"`)
const ID_LAST = /"id"\s*:\s*(\d+)\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?\}\s*$/

/** Which request a response answers, told from the two ends of a line that cannot be read. */
export function idAtEdges(edges: Buffer): number {
  const text = edges.toString()
  return Number((ID_FIRST.exec(text) ?? (/^\s*\{/.test(text) ? ID_LAST.exec(text) : null))?.[1])
}
