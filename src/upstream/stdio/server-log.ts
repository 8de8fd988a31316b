import { stripVTControlCharacters } from 'node:util'
import { scrubber } from '../credentials/scrub.ts'

const KEPT_BYTES = 256 << 10
/** What an entry costs besides its text. */
const ENTRY_BYTES = 128
const MAX_LINE_BYTES = 16 << 10
const LF = 0x0a
const NOTHING = Buffer.alloc(0)

export interface LogLine {
  at: string
  /** Null for a process that did not start. */
  pid: number | null
  /** `gateway` tells of a start, an end or a refused host. */
  source: 'stderr' | 'gateway'
  text: string
}

/** Whole lines, as they came. They are cut up and scrubbed only if someone looks, so a talkative server costs little. */
interface Entry extends Omit<LogLine, 'text' | 'at'> {
  number: number
  at: number
  bytes: Buffer
  scrub(bytes: Buffer): string
}

/** The latest standard error of one server's processes. It is never written to a disk. */
export class ServerLog {
  readonly #entries: Entry[] = []
  #bytes = 0
  #count = 0

  /** Grows with every entry. */
  get position(): number {
    return this.#count
  }

  add(entry: Omit<Entry, 'number' | 'at'>): void {
    this.#entries.push({ ...entry, number: ++this.#count, at: Date.now() })
    this.#bytes += entry.bytes.length + ENTRY_BYTES
    while (this.#bytes > KEPT_BYTES) this.#bytes -= (this.#entries.shift() as Entry).bytes.length + ENTRY_BYTES
  }

  linesAfter(position: number): LogLine[] {
    return this.#entries
      .filter(({ number }) => number > position)
      .flatMap(({ at, pid, source, bytes, scrub }) =>
        (scrub(bytes).match(/[^\r\n]+/g) ?? []).map((text) => ({ at: new Date(at).toISOString(), pid, source, text })),
      )
  }
}

/** What one process adds to its server's log. */
export class ProcessLog {
  pid: number | null = null
  readonly #log: ServerLog
  readonly #start: number
  readonly #scrub: Entry['scrub']
  /** A line is kept only whole, since half a credential would not be recognised. */
  #unfinished: Buffer | 'too long' = NOTHING

  constructor(log: ServerLog, credentials: string[]) {
    this.#log = log
    this.#start = log.position
    this.#scrub = textScrubber(credentials)
  }

  note(text: string): void {
    this.#add('gateway', Buffer.from(text))
  }

  stderr(chunk: Buffer): void {
    if (this.#unfinished === 'too long' && !chunk.includes(LF)) return
    const bytes =
      this.#unfinished === 'too long' ? chunk.subarray(chunk.indexOf(LF)) : Buffer.concat([this.#unfinished, chunk])
    const end = bytes.lastIndexOf(LF) + 1
    if (end > 0) this.#add('stderr', bytes.subarray(0, end))
    this.#unfinished = bytes.length - end > MAX_LINE_BYTES ? 'too long' : bytes.subarray(end)
    if (this.#unfinished === 'too long') this.note('A very long line is left out.')
  }

  /** What may explain the process's end: its last lines but for a stack trace, and the gateway's notes after its start. */
  finish(): string {
    if (this.#unfinished.length > 0) this.stderr(Buffer.of(LF))
    const own = this.#log
      .linesAfter(this.#start)
      .filter(({ pid }) => pid === this.pid)
      .slice(1)
    const from = (wanted: string): string[] => own.flatMap(({ source, text }) => (source === wanted ? text : []))
    const telling = from('stderr').filter((text) => /\w/.test(text) && !/^\s+at /.test(text))
    const printed = telling.slice(-8).map((text) => text.trim().slice(0, 300))
    const notes = [...new Set(from('gateway'))].slice(0, 3)
    return printed.length + notes.length > 0 ? `It printed: ${[...printed, ...notes].join(' | ')}` : ''
  }

  #add(source: LogLine['source'], bytes: Buffer): void {
    // A copy, as a slice would keep alive all of the buffer that it was cut from.
    this.#log.add({ pid: this.pid, source, bytes: Buffer.from(new Uint8Array(bytes).buffer), scrub: this.#scrub })
  }
}

function textScrubber(credentials: string[]): Entry['scrub'] {
  // A private key is printed a line at a time.
  const pieces = credentials.flatMap((whole) => [
    whole,
    ...(whole.includes('\n') ? (whole.match(/\S{8,}/g) ?? []) : []),
  ])
  let scrub: ((bytes: Buffer) => Buffer) | undefined
  return (bytes) => {
    scrub ??= scrubber(pieces)
    const text = scrub(Buffer.from(stripVTControlCharacters(bytes.toString()))).toString()
    // The scrubber leaves short ones alone, for the sake of results.
    return pieces.reduce((sealed, piece) => sealed.replaceAll(piece, '[sealed]'), text)
  }
}
