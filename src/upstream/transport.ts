import { Refusal } from '../policy/refusal.ts'
import type { Server } from '../store/registry/entities.ts'
import type { JsonNode } from '../wire/json.ts'
import type { Edit } from '../wire/splice.ts'

export type HeaderMap = Record<string, string>

export const isSuccess = (status: number): boolean => status >= 200 && status < 300

/** Whose request it is. Outside an MCP session, processes and cookies are kept apart by key and scope. */
export interface Sender {
  keyId: string
  /** The first key of that key's delegation line. */
  rootId?: string
  /** Tells one key's clients apart. */
  scope?: string
}

export const senderOf = ({ keyId, rootId, scope }: Sender): Sender => ({ keyId, rootId, scope })

/** One request of MCP's Streamable HTTP, whatever carries it. */
export interface UpstreamRequest extends Sender {
  method: 'POST' | 'GET' | 'DELETE'
  /** The MCP and trace headers, with lower-case names. */
  headers: HeaderMap
  /** A POST's message. What is sent is its source with `edits` applied. */
  message: JsonNode | undefined
  edits: Edit[]
  /** A GET or `subscriptions/listen`: a stream with no natural end. */
  listening: boolean
}

/** Hears `delivered`, then `head`, then any messages, then `end`; or `fail` at any point. Nothing follows an abort. */
export interface UpstreamSink {
  /** From here on the server may have the request. */
  delivered(): void
  head(status: number, headers: HeaderMap): void
  /** Told of each part of a body as it arrives, by a transport that reads messages in parts. */
  received?(chunk: Buffer): void
  /** One message or error body, unchecked. The bytes are the sink's to keep. */
  message(bytes: Buffer): void
  /** `resume` is given if the stream can be picked up again; the sink then hears more messages and another `end`. */
  end(resume?: () => void): void
  fail(failure: Refusal): void
}

export interface Sending {
  /** Stops reading from the server while the caller is slow. */
  pause(): void
  resume(): void
  /** Hangs up. From 2026-07-28 on, that is how a request is cancelled. */
  abort(): void
}

/** A way to reach one server. */
export interface Transport {
  /** Never throws. Before it has returned, the sink may hear only `delivered`. */
  send(request: UpstreamRequest, sink: UpstreamSink): Sending
  /** The values that no answer may hold. The same array is returned until they change. */
  credentials(): string[]
  /** Takes in what the store now holds for it. */
  reload?(): Promise<void>
  /** Lets requests in flight finish unless `force` is set, then frees every socket and process. */
  close(force: boolean): Promise<void>
}

/** Unlike other failures, this one is billed: the server did the work. */
export class OversizedAnswer extends Refusal {
  constructor({ name, max_response_bytes }: Pick<Server, 'name' | 'max_response_bytes'>) {
    const cause = `The server "${name}" sent an answer over its size cap of ${max_response_bytes} bytes`
    super('upstream_unusable', `${cause}. Ask for less, or ask the operator to raise the cap.`)
  }
}
