/** Server-sent events as bytes, which the usual parsers would decode and so mend invalid UTF-8 before we see it. */
import { LineReader, TooLarge } from './lines.ts'
import { Pieces } from './pieces.ts'

const COLON = 0x3a
const SPACE = 0x20
const NEWLINE = Buffer.from('\n')
const EVENT_START = Buffer.from('event: message\ndata: ')
const EVENT_END = Buffer.from('\n\n')

function startsWith(source: Buffer, at: number, end: number, text: string): boolean {
  if (end - at < text.length) return false
  for (let index = 0; index < text.length; index++) if (source[at + index] !== text.charCodeAt(index)) return false
  return true
}

/** Where the value starts if the line is this field, else -1. */
function valueStart(source: Buffer, start: number, end: number, field: string): number {
  const at = start + field.length
  if (!startsWith(source, start, end, field)) return -1
  if (at === end) return end
  if (source[at] !== COLON) return -1
  return at + 1 < end && source[at + 1] === SPACE ? at + 2 : at + 1
}

/** Reads the data of `message` events. https://html.spec.whatwg.org/multipage/server-sent-events.html */
export class SseReader {
  /** The id of the last whole event. */
  lastEventId = ''
  retryMs: number | undefined
  readonly #maxBytes: number
  readonly #onData: (data: Buffer) => void
  readonly #lines: LineReader
  readonly #data = new Pieces()
  #id: string | undefined
  #isMessage = true
  #isFirstLine = true

  constructor(maxBytes: number, onData: (data: Buffer) => void) {
    this.#maxBytes = maxBytes
    this.#onData = onData
    this.#lines = new LineReader(maxBytes + 'data: '.length, (source, start, end) => this.#read(source, start, end))
  }

  /** Throws `TooLarge` for an event over the cap. */
  push(chunk: Buffer): void {
    this.#lines.push(chunk)
  }

  /** An event that was cut short is dropped. */
  end(): void {}

  #read(source: Buffer, lineStart: number, end: number): void {
    const start = this.#isFirstLine && startsWith(source, lineStart, end, '\xef\xbb\xbf') ? lineStart + 3 : lineStart
    this.#isFirstLine = false
    if (start === end) return void this.#dispatch()
    let at = valueStart(source, start, end, 'data')
    if (at >= 0) return void this.#addData(source.subarray(at, end))
    at = valueStart(source, start, end, 'event')
    if (at >= 0) {
      this.#isMessage = at === end || (end - at === 'message'.length && startsWith(source, at, end, 'message'))
      return
    }
    at = valueStart(source, start, end, 'id')
    if (at >= 0 && !source.subarray(at, end).includes(0)) this.#id = source.toString('latin1', at, end)
    at = valueStart(source, start, end, 'retry')
    if (at >= 0 && /^\d+$/.test(source.toString('latin1', at, end)))
      this.retryMs = Number(source.toString('latin1', at, end))
  }

  #addData(line: Buffer): void {
    if (!this.#data.isEmpty) this.#data.add(NEWLINE)
    this.#data.add(line)
    if (this.#data.size > this.#maxBytes) throw new TooLarge()
  }

  #dispatch(): void {
    const data = this.#data.take()
    const isMessage = this.#isMessage
    this.lastEventId = this.#id ?? this.lastEventId
    this.#isMessage = true
    if (isMessage && data.length > 0) this.#onData(data)
  }
}

/** One JSON message as the parts of an event. A raw line break in JSON is only ever white space. */
export function sseEvent(json: Buffer): Buffer[] {
  if (!json.includes(0x0a) && !json.includes(0x0d)) return [EVENT_START, json, EVENT_END]
  const lines = json.toString('latin1').replace(/\r\n?|\n/g, '\ndata: ')
  return [EVENT_START, Buffer.from(lines, 'latin1'), EVENT_END]
}
