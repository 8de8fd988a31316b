import type { Transform } from 'node:stream'
import { constants, createBrotliDecompress, createUnzip } from 'node:zlib'
import { withoutByteOrderMark } from '../../wire/byte-order-mark.ts'
import { LineReader, TooLarge } from '../../wire/lines.ts'
import { Pieces } from '../../wire/pieces.ts'
import { SseReader } from '../../wire/sse.ts'

/** Cuts a response body into messages. `push` throws `TooLarge` for one over the cap. */
export interface BodyReader {
  push(chunk: Buffer): void
  end(): void
}

export type Framing = 'events' | 'lines' | 'whole'

const EVENT_FIELD = /^(event|data|id|retry)?:/

/** Servers label JSON as a stream and the reverse, so a body's first bytes decide. Undefined while all are blank. */
export function framingOf(chunk: Buffer, isLabelledEvents: boolean, isEndless: boolean): Framing | undefined {
  const text = withoutByteOrderMark(chunk)
  const at = text.findIndex((byte) => byte > 0x20)
  if (at < 0) return undefined
  const isJson = text[at] === 0x7b || text[at] === 0x5b
  if (!isJson && (isLabelledEvents || EVENT_FIELD.test(text.toString('latin1', at, at + 6)))) return 'events'
  return isEndless ? 'lines' : 'whole'
}

export function bodyReader(
  framing: Framing,
  maxBytes: number,
  onMessage: (bytes: Buffer) => void,
  declaredBytes: number,
): BodyReader {
  if (framing === 'events') return new SseReader(maxBytes, onMessage)
  if (framing === 'lines') {
    return new LineReader(maxBytes, (source, start, end) => start < end && onMessage(source.subarray(start, end)))
  }
  const pieces = new Pieces(declaredBytes <= maxBytes ? declaredBytes : 0)
  return {
    push(chunk) {
      if (pieces.size + chunk.length > maxBytes) throw new TooLarge()
      pieces.add(chunk)
    },
    end() {
      const body = pieces.take()
      if (body.length > 0) onMessage(body)
    },
  }
}

// As in fetch, a missing end is no error, since servers label even an empty body. A message cut short is unreadable.
const unzip = (): Transform => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH })

export const DECOMPRESSORS: Map<string, () => Transform> = new Map<string, () => Transform>([
  ['gzip', unzip],
  ['x-gzip', unzip],
  ['deflate', unzip],
  ['br', () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
])
