import type { Refusal } from '../../policy/refusal.ts'
import type { SignedReceipt } from '../../store/ledger/signed-receipt.ts'
import type { HeaderMap } from '../../upstream/transport.ts'
import { errorText, resultText } from '../../wire/rpc.ts'
import type { Holding } from '../held-bytes.ts'
import { refusalForm } from './refusal-form.ts'

/** What the caller's side of a request can do to the rest of it. */
export interface CallerEvents {
  onHangUp(): void
  /** The caller is not keeping up with its stream, until `drained` resolves. */
  onCongestion(drained: Promise<void>): void
}

/** The way back to whoever made a request. This one takes no events and keeps its answer; `HttpCaller` sends them. */
export class Caller {
  /** The request's id as JSON text. */
  id = 'null'
  isMcpClient = false
  isModern = false
  /** Set for an MCP client's call of a tool that it may use, since only a result is sure to reach the model. */
  takesResult = false
  acceptsStream = false
  isStreaming = false
  /** Whether anything of its request has gone to a server. */
  wasForwarded = false
  /** Sent with the answer or the start of the stream. */
  readonly headers: HeaderMap = {}
  events: CallerEvents | undefined
  /** Counts the request and its answer toward the bound on memory. */
  holding: Holding | undefined
  answered: Buffer | undefined

  get isGone(): boolean {
    return false
  }

  /** Whether it has yet to take in what was relayed. */
  get isCongested(): boolean {
    return false
  }

  startStream(): void {}

  relay(_message: Buffer): void {}

  /** Shows proxies and clients that a silent request is alive. */
  keepAlive(_now: number): void {}

  /** Ends the request with a message given in parts, or with none. */
  answer(_status: number, parts: Buffer[], _receipt?: SignedReceipt): void {
    this.answered = Buffer.concat(parts)
  }

  nameFailure({ code, retryAfterSeconds }: Refusal): void {
    this.headers['x-sable-error'] = code
    if (retryAfterSeconds) this.headers['retry-after'] = String(retryAfterSeconds)
  }

  /** `status` replaces the refusal's own. */
  refuse(refusal: Refusal, receipt?: SignedReceipt, status?: number): void {
    const form = refusalForm(refusal, this.isMcpClient)
    const { code, message, retryAfterSeconds } = refusal
    const members = JSON.stringify({ code, retry_after_seconds: retryAfterSeconds, ...form.details }).slice(1, -1)
    const data = `{${members}${receipt ? `,"sable_receipt":${receipt.text}` : ''}}`
    this.nameFailure(refusal)
    if (form.status === 401) this.headers['www-authenticate'] ??= 'Bearer realm="sablegw"'
    const isResult = this.takesResult && form.forModel && !form.always && status === undefined
    const text = isResult ? this.#asResult(message, data) : errorText(this.id, form.rpcCode, message, data)
    this.answer(status ?? form.status, [Buffer.from(text)], receipt)
  }

  #asResult(message: string, data: string): string {
    const type = this.isModern ? ',"resultType":"complete"' : ''
    const content = JSON.stringify([{ type: 'text', text: message }])
    return resultText(this.id, `{"content":${content},"isError":true${type},"_meta":{"sable_refusal":${data}}}`)
  }
}
