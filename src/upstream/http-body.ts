import type { Transform } from 'node:stream'
import { createBrotliDecompress, createUnzip } from 'node:zlib'
import { LineReader, TooLarge } from '../wire/lines.ts'
import { SseReader } from '../wire/sse.ts'

/** Cuts a response body into messages. `push` throws `TooLarge` for one over the cap. */
export interface BodyReader {
  push(chunk: Buffer): void
  end(): void
}

export type Framing = 'events' | 'lines' | 'whole'

export function bodyReader(framing: Framing, maxBytes: number, onMessage: (bytes: Buffer) => void): BodyReader {
  if (framing === 'events') return new SseReader(maxBytes, onMessage)
  if (framing === 'lines') {
    return new LineReader(maxBytes, (source, start, end) => start < end && onMessage(source.subarray(start, end)))
  }
  const chunks: Buffer[] = []
  let size = 0
  return {
    push(chunk) {
      size += chunk.length
      if (size > maxBytes) throw new TooLarge()
      chunks.push(chunk)
    },
    end() {
      if (size > 0) onMessage(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks, size))
    },
  }
}

export const DECOMPRESSORS: Map<string, () => Transform> = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
])
