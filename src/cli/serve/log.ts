import type { Report } from '../../gateway/report.ts'
import { formatUsd } from '../../policy/money.ts'
import { MINUTE_MS } from '../../policy/periods.ts'
import { Problem } from '../../problem.ts'
import { isoTime } from '../../store/ledger/record-rows.ts'
import { printable } from '../../wire/printable.ts'

const FLUSH_MS = 50
/** Lines that wait longer than this slow the garbage collector down. */
const FLUSH_LENGTH = 8192
/** Past this much that nobody has read, lines are dropped. The ledger is the record; the log is not. */
const MAX_UNREAD_BYTES = 4 * 2 ** 20
const REFUSALS_PER_MINUTE = 600

/** A line is written for every call, so plain names skip the escaping. */
function member(name: string, text: string | undefined): string {
  if (text === undefined) return ''
  return /^[\w ./-]*$/.test(text) ? `,"${name}":"${text}"` : `,"${name}":${printable(JSON.stringify(text))}`
}

/** What `serve` writes to stderr: lines for people on a terminal, and JSON Lines anywhere else. */
export class ServeLog {
  readonly #asJson: boolean
  #unwritten = ''
  #refusals = { since: 0, count: 0 }
  #lastFault = { message: '', at: 0 }

  constructor(asJson: boolean) {
    this.#asJson = asJson
  }

  say(level: 'info' | 'warn' | 'error', message: string): void {
    const time = isoTime(Date.now())
    this.#add(printable(this.#asJson ? JSON.stringify({ time, level, message }) : message))
    this.flush()
  }

  outcome({ agent, server, subject, status, refusal, requestId, latencyMs, costMicroUsd }: Report): void {
    const now = Date.now()
    if (status === 'refused' && this.#isFlooded(now)) return
    const key = agent?.key.name
    if (this.#asJson) {
      const who = `${member('key', key)}${member('server', server?.name)}${member('tool', subject)}`
      const why = refusal ? `,"code":"${refusal.code}"${member('message', refusal.message)}` : ''
      const cost = requestId
        ? `,"latency_ms":${latencyMs},"cost_micro_usd":${costMicroUsd},"request_id":"${requestId}"`
        : ''
      const level = refusal ? 'warn' : 'info'
      return void this.#add(`{"time":"${isoTime(now)}","level":"${level}"${who},"status":"${status}"${why}${cost}}`)
    }
    const what = [server?.name, subject].filter(Boolean).join('/')
    const how = latencyMs === undefined ? [] : [`${latencyMs} ms`, formatUsd(costMicroUsd ?? 0)]
    const words = [new Date(now).toTimeString().slice(0, 8), key, what, status, ...how, refusal?.message]
    this.#add(printable(words.filter(Boolean).join('  ')))
  }

  /** Only a `Problem` is known to quote nothing, so of any other error only the kind and the place are shown. */
  fault(error: unknown): void {
    const { name, code, stack } = error as NodeJS.ErrnoException
    const place = /^ +(at .*)/m.exec(stack ?? '')?.[1]
    const message = error instanceof Problem ? error.message : `Unexpected ${code ?? name} ${place}`
    if (message === this.#lastFault.message && Date.now() - this.#lastFault.at < MINUTE_MS) return
    this.#lastFault = { message, at: Date.now() }
    this.say('error', message)
  }

  flush(): void {
    if (this.#unwritten && process.stderr.writableLength < MAX_UNREAD_BYTES) process.stderr.write(this.#unwritten)
    this.#unwritten = ''
  }

  #add(line: string): void {
    if (!this.#unwritten) setTimeout(() => this.flush(), FLUSH_MS).unref()
    this.#unwritten += `${line}\n`
    if (this.#unwritten.length > FLUSH_LENGTH) this.flush()
  }

  #isFlooded(now: number): boolean {
    if (now - this.#refusals.since >= MINUTE_MS) this.#refusals = { since: now, count: 0 }
    if (++this.#refusals.count === REFUSALS_PER_MINUTE + 1)
      this.say('warn', 'Too many refusals to log; more in a minute.')
    return this.#refusals.count > REFUSALS_PER_MINUTE
  }
}
