/** From a saved file's bytes to the JSON values in it. */
import { createParser } from 'eventsource-parser'
import { isSpace, OPEN_BRACE, OPEN_BRACKET } from '../../wire/json-tape.ts'
import { encodeText } from '../../wire/json-text.ts'
import { joinBytes } from '../../wire/splice.ts'
import { Fault } from './fault.ts'
import { MAX_VALUE_BYTES, ObjectSplitter, type OnValue, readValue, type Splitter } from './splitter.ts'

/** Windows PowerShell's `>` writes UTF-16LE with a byte order mark. A decoder drops the mark. */
export function decoderFor(head: Uint8Array): InstanceType<typeof TextDecoder> {
  return new TextDecoder(head[0] === 0xff && head[1] === 0xfe ? 'utf-16le' : 'utf-8')
}

function eventSplitter(onValue: OnValue): Splitter {
  const decoder = new TextDecoder()
  let line = 1
  let eventBytes = 0
  let firstLine: number | undefined
  let atLineStart = true
  const parser = createParser({
    onEvent({ data }): void {
      eventBytes = 0
      // An event is dispatched by the blank line after it.
      if (data !== '') onValue(readValue(encodeText(data), line - 1), line - 1)
    },
  })
  return {
    push(chunk: Uint8Array): void {
      eventBytes += chunk.length
      if (eventBytes > MAX_VALUE_BYTES) throw new Fault('The input is neither JSON nor an event stream.')
      for (const piece of decoder.decode(chunk, { stream: true }).split(/(?<=\n)/)) {
        if (piece.trim() !== '') firstLine ??= line
        // No line of an event stream starts so. This is JSON that has lost its first character.
        if (atLineStart && /^\s*[{"]/.test(piece)) throw new Fault(`Line ${firstLine} is damaged: it holds no receipt.`)
        parser.feed(piece)
        atLineStart = piece === '' ? atLineStart : piece.endsWith('\n')
        if (piece.endsWith('\n')) line++
      }
    },
    end(): void {
      this.push(encodeText('\n\n'))
    },
  }
}

/** Passes plain UTF-8 through untouched, and recodes a file that starts with a byte order mark. */
async function* asUtf8(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  let head: Uint8Array | undefined = new Uint8Array()
  let decoder: ReturnType<typeof decoderFor> | undefined
  for await (let chunk of chunks) {
    if (head) {
      chunk = head = joinBytes([head, chunk])
      if (head.length < 2) continue
      if ((head[0] as number) >= 0xef) decoder = decoderFor(head)
      head = undefined
    }
    yield decoder ? encodeText(decoder.decode(chunk, { stream: true })) : chunk
  }
}

/** Waits for `afterChunk` before it reads on. */
export async function readValues(
  chunks: AsyncIterable<Uint8Array>,
  onValue: OnValue,
  afterChunk: () => Promise<void>,
): Promise<void> {
  const objects = new ObjectSplitter(onValue)
  const events = eventSplitter(onValue)
  let chosen: Splitter | undefined
  for await (const chunk of asUtf8(chunks)) {
    const first = chosen ? undefined : chunk.find((byte) => !isSpace(byte))
    if (first !== undefined) chosen = first === OPEN_BRACE || first === OPEN_BRACKET ? objects : events
    // Until the format shows, both count the blank lines.
    for (const splitter of chosen ? [chosen] : [objects, events]) splitter.push(chunk)
    await afterChunk()
  }
  chosen?.end()
}
