import type { Socket } from 'node:net'
import type { Refusal } from '../../../policy/refusal.ts'
import { type JsonNode, readJson } from '../../../wire/json.ts'
import { toLine } from '../../../wire/lines.ts'
import { resultText } from '../../../wire/rpc.ts'
import { replaceValue } from '../../../wire/splice.ts'
import { StandingRequests } from '../../client/standing-requests.ts'
import { RelayedAnswer } from '../../relayed-answer.ts'
import { OversizedAnswer } from '../../transport.ts'
import type { Client } from '../call.ts'
import { MAX_UNREAD_BYTES } from '../connection.ts'
import { denyDiscovery } from '../discover.ts'
import { editedBytes, lineOf, numberOf } from '../messages.ts'
import type { Session } from '../session.ts'
import type { Control } from './protocol.ts'

const PING = readJson(Buffer.from('{"jsonrpc":"2.0","id":0,"method":"ping"}'))
const MAX_ASKED = 1000

/** One session's use of a shared process. It can cancel only its own calls, and answer only what it was asked. */
export class SharedClient implements Client {
  readonly keyId: string
  readonly stream: RelayedAnswer = this.#answerTo(Number.NaN)
  readonly #socket: Socket
  readonly #session: Session
  readonly #all: Set<SharedClient>
  readonly #calls = new Map<number, RelayedAnswer>()
  readonly #asked = new Set<number>()
  readonly #standing = new StandingRequests()

  constructor(keyId: string, socket: Socket, session: Session, all: Set<SharedClient>) {
    this.keyId = keyId
    this.#socket = socket
    this.#session = session
    this.#all = all
  }

  onMessage(message: JsonNode): void {
    const method = message.get('method')?.string()
    const id = numberOf(message.get('id'))
    if (method === undefined) {
      if (this.#asked.delete(id)) this.#session.tell(message, undefined)
    } else if (method === 'notifications/cancelled') this.#abandon(numberOf(message.get('params')?.get('requestId')))
    else if (message.get('id')) this.#request(message, method, this.#answerTo(id))
  }

  /** A server may report a change to something below the URI that was subscribed to. */
  watches(uri: string): boolean {
    const steps = [...uri.matchAll(/[/?#]/g)].flatMap(({ index }) => [uri.slice(0, index), uri.slice(0, index + 1)])
    return [uri, ...steps].some((each) => this.#standing.uris.has(JSON.stringify(each)))
  }

  send(control: Control): void {
    this.#socket.write(lineOf(JSON.stringify(control)))
  }

  close(): void {
    for (const id of this.#calls.keys()) this.#abandon(id)
    this.#socket.destroySoon()
  }

  #request(request: JsonNode, method: string, answer: RelayedAnswer): void {
    const params = request.get('params')
    const note = (): unknown => this.#standing.note(method, params)
    if (method === 'initialize' || method === 'server/discover') return void this.#open(request, method, answer)
    if (method === 'resources/unsubscribe') {
      note()
      const uri = JSON.stringify(params?.get('uri')?.string())
      const isStillWanted = [...this.#all].some((client) => client.#standing.uris.has(uri))
      if (isStillWanted) return void answer.finish(200, Buffer.from(resultText(`${request.get('id')?.text()}`, '{}')))
    }
    const onResponse =
      method === 'resources/subscribe' ? (response: JsonNode) => response.get('result') && note() : undefined
    this.#session.request(request, method, answer, { client: this, onResponse })
  }

  /** The process has one handshake, the gateway's. A ping is answered only after it. */
  #open(request: JsonNode, method: string, answer: RelayedAnswer): void {
    const opened = (): void => {
      const response = this.#session.replay?.response as JsonNode
      if (method === 'initialize') answer.finish(200, answerAs(request, response))
      else if (response.get('result')) denyDiscovery(request, answer)
      else if (answer.isOpen) this.#session.request(request, method, answer, { client: this })
    }
    const ping = new RelayedAnswer({
      delivered() {},
      head() {},
      message() {},
      end: opened,
      fail: (why) => answer.fail(why),
    })
    answer.attachment = { pause: () => undefined, abandoned: () => ping.abort() }
    this.#session.request(PING, 'ping', ping, { client: this })
  }

  #abandon(id: number): void {
    this.#calls.get(id)?.abort()
    this.#calls.delete(id)
  }

  #answerTo(id: number): RelayedAnswer {
    const answer = new RelayedAnswer({
      delivered() {},
      head() {},
      message: (bytes) => this.#write(bytes),
      end: () => this.#calls.delete(id),
      fail: (failure) => this.#fail(id, failure),
    })
    if (!Number.isNaN(id)) this.#calls.set(id, answer)
    return answer
  }

  #write(bytes: Buffer): void {
    const message = bytes.includes('"method"') ? readJson(bytes) : undefined
    if (message?.get('method') && message.get('id') && this.#asked.add(numberOf(message.get('id'))).size > MAX_ASKED) {
      this.#asked.delete(this.#asked.values().next().value as number)
    }
    // A slow reader may not hold up the process, as it could if the process were its own.
    if (this.#socket.writableLength > MAX_UNREAD_BYTES) this.#socket.destroy()
    else this.#socket.write(toLine([bytes]))
  }

  #fail(id: number, failure: Refusal): void {
    this.#calls.delete(id)
    this.send(failure instanceof OversizedAnswer ? ['oversized', id] : ['failed', id, failure.code, failure.message])
  }
}

/** The process's answer to the gateway's `initialize`, in the older of its version and this client's. */
function answerAs(request: JsonNode, response: JsonNode): Buffer {
  const [asked, answered] = [request.get('params'), response.get('result')].map((each) => each?.get('protocolVersion'))
  const isOlder = asked && answered && /^"20\d\d-/.test(asked.text()) && asked.text() < answered.text()
  const id = replaceValue(response.get('id') as JsonNode, `${request.get('id')?.text()}`)
  return editedBytes(response, isOlder ? [id, replaceValue(answered, asked.text())] : [id])
}
