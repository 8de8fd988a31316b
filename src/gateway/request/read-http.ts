import type { IncomingMessage } from 'node:http'
import { Refusal } from '../../policy/refusal.ts'
import type { HeaderMap } from '../../upstream/transport.ts'
import { SESSION_HEADER, TRACE_HEADERS, VERSION_HEADER } from '../../wire/mcp.ts'
import { ARGUMENT_HEADER } from '../../wire/mirrored-headers.ts'
import { Pieces } from '../../wire/pieces.ts'
import { type Holding, NO_ROOM } from '../held-bytes.ts'

export const MAX_REQUEST_BYTES: number = 10 * 2 ** 20

const CROSSING = new Set([SESSION_HEADER, VERSION_HEADER, 'mcp-method', 'mcp-name', ...TRACE_HEADERS])
/** Node joins or drops a repeated header, where a proxy in front may have read the other. */
const SINGLE = /^(mcp-|authorization$|content-type$|content-encoding$|host$)/i
const JSON_IN_UTF8 = /^application\/json\s*(;\s*(?!charset)[\w-]+=[\w.-]+\s*|;\s*charset=(utf-?8|"utf-?8")\s*)*;?$/i

export const ambiguous = (cause: string): Refusal =>
  new Refusal('invalid_request', `The request was not forwarded because ${cause}. Send one plain JSON-RPC message.`)

export const bearerOf = ({ headers }: IncomingMessage): string | undefined =>
  /^bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1]

/** Checks all that can be checked before the body, and gives the headers that may go upstream. */
export function readHead(request: IncomingMessage): HeaderMap | Refusal {
  const { method, headers, rawHeaders } = request
  if (method !== 'POST' && method !== 'GET' && method !== 'DELETE') {
    return new Refusal('method_not_allowed', 'An MCP endpoint takes only POST, GET and DELETE.')
  }
  // Java's client offers HTTP/2 on every plain connection, and carries on without it.
  if ((headers.upgrade ?? 'h2c').toLowerCase() !== 'h2c') return ambiguous('it asks for a protocol upgrade')
  const names = Object.keys(headers)
  if (names.length * 2 !== rawHeaders.length && hasRepeatedHeader(request)) return ambiguous('a header is repeated')
  if ((headers['content-encoding'] ?? 'identity').toLowerCase() !== 'identity') {
    return new Refusal('unsupported_media_type', 'A request may not have a Content-Encoding. Send it uncompressed.')
  }
  const type = headers['content-type']
  if (method === 'POST' && type !== 'application/json' && !JSON_IN_UTF8.test(type ?? '')) {
    return new Refusal(
      'unsupported_media_type',
      'A request must be JSON in UTF-8. Send "Content-Type: application/json".',
    )
  }
  const crossing: HeaderMap = {}
  for (const name of names)
    if (CROSSING.has(name) || name.startsWith(ARGUMENT_HEADER)) crossing[name] = headers[name] as string
  return crossing
}

function hasRepeatedHeader({ rawHeaders }: IncomingMessage): boolean {
  const names = rawHeaders.filter((name, index) => index % 2 === 0 && SINGLE.test(name))
  return new Set(names.map((name) => name.toLowerCase())).size < names.length
}

const TOO_LARGE = new Refusal(
  'request_too_large',
  `A request may be at most ${MAX_REQUEST_BYTES / 2 ** 20} MiB. Send less.`,
)
const CUT_SHORT = ambiguous('its body was cut short')

export type Gathering = Pick<Pieces, 'size' | 'add' | 'take'>

interface BodyOptions {
  into?: Gathering
  /** Whose turns it takes to arrive. */
  holding?: Holding
  /** Whether it counts toward `holding` as it arrives. */
  isCounted?: boolean
}

/** The rest of a body that is refused is thrown away as it arrives, so that the sender can still read the refusal. */
export function readBody(
  request: IncomingMessage,
  maxBytes: number,
  { into = new Pieces(), holding, isCounted }: BodyOptions = {},
): Promise<Buffer | Refusal> {
  return new Promise((resolve) => {
    let pieces: Gathering | undefined = into
    const refuse = (refusal: Refusal): void => {
      pieces = undefined
      resolve(refusal)
    }
    if (request.destroyed) refuse(CUT_SHORT)
    if (Number(request.headers['content-length']) > maxBytes) refuse(TOO_LARGE)
    request.on('data', (chunk: Buffer) => {
      const turn = holding?.turnAfter(chunk.length)
      if (turn) request.pause()
      void turn?.then(() => request.resume())
      if (!pieces) return
      if (pieces.size + chunk.length > maxBytes) refuse(TOO_LARGE)
      else if (isCounted && holding?.take(chunk.length) === false) refuse(NO_ROOM)
      else pieces.add(chunk)
    })
    request.on('end', () => (pieces ? resolve(pieces.take()) : holding?.endMessage()))
    request.on('error', () => refuse(CUT_SHORT))
  })
}
