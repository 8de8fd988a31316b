import { randomBytes } from 'node:crypto'
import { hostname } from 'node:os'
import { Problem } from '../../problem.ts'
import { type Link, REPLY_PATIENCE_MS } from '../db/engine.ts'
import type { Documents } from '../documents.ts'
import { seal, unseal } from '../vault/sealing.ts'
import type { Announcement, LiveProcess, Presence } from './presence.ts'

/** Names one kind of request between processes. Both it and its reply are JSON. */
export interface Topic<Request, Reply> {
  name: string
  /** Never set: it only carries the types. */
  types?: (request: Request) => Reply
}

export interface Replies<Reply> {
  replies: { process: LiveProcess; reply: Reply }[]
  /** The live processes that did not answer in time. */
  silent: LiveProcess[]
}

type Answer = { handled: false } | { handled: true; reply: unknown }

/** A reply is bound to its request, whose first bytes are a random nonce, so an old one cannot be played back. */
const replyLabel = (request: Buffer): string => `reply:${request.toString('hex', 0, 12)}`

/**
 * Lets one process ask the others, on any node, for what they keep in memory only. Requests and replies are sealed with
 * a token that lasts as long as the process asked, so whatever carries them can neither read nor forge them.
 */
export class Peers {
  readonly #presence: Presence
  readonly #announcements: Documents<Announcement>
  readonly #link: Link
  readonly #handlers = new Map<string, (request: never) => unknown>()
  readonly #token = randomBytes(32)
  readonly #self: LiveProcess
  #address: Promise<Announcement['address']> | undefined

  constructor(presence: Presence, announcements: Documents<Announcement>, link: Link, nodeId: string) {
    this.#presence = presence
    this.#announcements = announcements
    this.#link = link
    const started_at = new Date().toISOString()
    this.#self = { id: presence.id, node_id: nodeId, host: hostname(), pid: process.pid, command: 'serve', started_at }
  }

  /** Makes this process known to the others, and forgets those that have died. It may be repeated. */
  async announce(command: string = this.#self.command): Promise<void> {
    this.#self.command = command
    const id = await this.#presence.enter()
    this.#address ??= this.#link.listen(id, (request) => this.#replyTo(request))
    const own = { process: this.#self, address: await this.#address, token: this.#token.toString('hex') }
    const known = (await this.#announcements.list()).map(({ key }) => key)
    if (!known.includes(id)) await this.#announcements.put(id, own)
    for (const other of known) if (!(await this.#presence.isAlive(other))) await this.#announcements.delete(other)
  }

  /** Answers a topic until the returned function is called. */
  answer<Request, Reply>(
    topic: Topic<Request, Reply>,
    handler: (request: Request) => Reply | Promise<Reply>,
  ): () => void {
    this.#handlers.set(topic.name, handler)
    return () => this.#handlers.get(topic.name) === handler && this.#handlers.delete(topic.name)
  }

  /** Undefined if the process is gone, or does not answer this topic. */
  async ask<Request, Reply>(
    processId: string,
    topic: Topic<Request, Reply>,
    request: Request,
  ): Promise<Reply | undefined> {
    const { replies, silent } = await this.#askEach(topic, request, (id) => id === processId)
    const [process] = silent
    if (process) throw new Problem('unavailable', `Process ${process.pid} on ${process.host} does not answer.`)
    return replies[0]?.reply
  }

  /** Asks every live process that answers this topic, this one too. */
  askAll<Request, Reply>(topic: Topic<Request, Reply>, request: Request): Promise<Replies<Reply>> {
    return this.#askEach(topic, request, () => true)
  }

  async #askEach<Request, Reply>(
    { name }: Topic<Request, Reply>,
    request: Request,
    isAsked: (processId: string) => boolean,
  ): Promise<Replies<Reply>> {
    const others = (await this.#presence.announced()).filter(({ process }) => process.id !== this.#self.id)
    const asked = [
      ...(isAsked(this.#self.id) ? [{ process: this.#self, answer: this.#handle(name, request) }] : []),
      ...others.flatMap((other) =>
        isAsked(other.process.id) ? { process: other.process, answer: this.#send(other, name, request) } : [],
      ),
    ]
    const answers = await Promise.all(asked.map(({ answer }) => answer.catch(() => undefined)))
    const result: Replies<Reply> = { replies: [], silent: [] }
    for (const [index, { process }] of asked.entries()) {
      const answer = answers[index]
      if (answer?.handled) result.replies.push({ process, reply: answer.reply as Reply })
      else if (!answer && (await this.#presence.isAlive(process.id))) result.silent.push(process)
    }
    return result
  }

  async #send({ address, token }: Announcement, topic: string, request: unknown): Promise<Answer> {
    const key = Buffer.from(token, 'hex')
    const sealed = seal(key, 'request', { topic, request })
    const opened = unseal(
      key,
      replyLabel(sealed),
      await this.#link.send(address, sealed, AbortSignal.timeout(REPLY_PATIENCE_MS)),
    )
    if (!opened) throw new Error('The reply is not from the process that was asked')
    return opened.value as Answer
  }

  async #replyTo(sealed: Buffer): Promise<Buffer> {
    const opened = unseal(this.#token, 'request', sealed)
    if (!opened) throw new Error('The request is not from this store')
    const { topic, request } = opened.value as { topic: string; request: unknown }
    return seal(this.#token, replyLabel(sealed), await this.#handle(topic, request))
  }

  async #handle(topic: string, request: unknown): Promise<Answer> {
    const handler = this.#handlers.get(topic)
    return handler ? { handled: true, reply: await handler(request as never) } : { handled: false }
  }
}
