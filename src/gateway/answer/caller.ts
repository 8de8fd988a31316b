import type { Refusal } from '../../policy/refusal.ts'
import type { SignedReceipt } from '../../store/ledger/chain.ts'
import type { HeaderMap } from '../../upstream/transport.ts'
import { errorText } from '../../wire/rpc.ts'
import { refusalForm } from './refusal-form.ts'

/** What the caller's side of a request can do to the rest of it. */
export interface CallerEvents {
  onHangUp(): void
  onCongestion(isCongested: boolean): void
}

/** The way back to whoever made a request. This one takes no events and keeps its answer; `HttpCaller` sends them. */
export class Caller {
  /** The request's id as JSON text. */
  id = 'null'
  isMcpClient = false
  acceptsStream = false
  isStreaming = false
  /** Sent with the answer or the start of the stream. */
  readonly headers: HeaderMap = {}
  events: CallerEvents | undefined
  answered: Buffer | undefined

  get isGone(): boolean {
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

  /** `status` replaces the refusal's own. */
  refuse(refusal: Refusal, receipt?: SignedReceipt, status?: number): void {
    const form = refusalForm(refusal, this.isMcpClient)
    const { code, message, retryAfterSeconds } = refusal
    const members = JSON.stringify({ code, retry_after_seconds: retryAfterSeconds, ...form.details }).slice(1, -1)
    const data = `{${members}${receipt ? `,"sable_receipt":${receipt.text}` : ''}}`
    this.headers['x-sable-error'] = code
    if (retryAfterSeconds) this.headers['retry-after'] = String(retryAfterSeconds)
    if (form.status === 401) this.headers['www-authenticate'] ??= 'Bearer realm="sablegw"'
    this.answer(status ?? form.status, [Buffer.from(errorText(this.id, form.rpcCode, message, data))], receipt)
  }
}
