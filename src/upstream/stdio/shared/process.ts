import { once } from 'node:events'
import { createServer, type Socket } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { type JsonNode, readJson } from '../../../wire/json.ts'
import { LineReader } from '../../../wire/lines.ts'
import { ownInitialize } from '../../client/handshake.ts'
import { RelayedAnswer } from '../../relayed-answer.ts'
import type { Ending } from '../connection.ts'
import { ProcessPool } from '../pool.ts'
import { Replay } from '../replay.ts'
import { type ProcessOptions, ServerProcess } from '../server-process.ts'
import { Session } from '../session.ts'
import { SharedClient } from './client.ts'
import { type Hello, settingsOf } from './protocol.ts'

const OTHERS_CALLS_MS = 20_000

/** What any of its clients may be able to do. One that cannot says so when it is asked. */
const CAPABILITIES = JSON.stringify({
  elicitation: { form: {}, url: {} },
  sampling: {},
  extensions: { 'io.modelcontextprotocol/ui': { mimeTypes: ['text/html;profile=mcp-app'] } },
})

/** The one process of a shared server, and the socket on which it is offered. */
export class SharedProcess {
  readonly #listener = createServer((socket) => this.#accept(socket)).unref()
  readonly #clients = new Set<SharedClient>()
  readonly #stopping = new Set<Promise<void>>()
  readonly #settings: string
  readonly #session: Session
  #changes: RelayedAnswer | undefined
  #isClosed = false

  constructor(options: ProcessOptions & { idleMs: number }) {
    const { server, idleMs } = options
    this.#settings = settingsOf(options)
    const owner = { serverId: server.id, keyId: 'shared', rootId: 'shared' }
    this.#session = new Session(
      {
        server,
        // The next process starts only once the last has let go of its port or lock.
        pool: new ProcessPool({ total: 1 }),
        idleMs,
        departedMs: idleMs,
        stopping: this.#stopping,
        connect: (events) =>
          new ServerProcess(options, {
            ...events,
            ended: (ending) => {
              this.#tellAll(ending)
              events.ended(ending)
              this.#dropAll()
            },
          }),
      },
      owner,
      'shared',
    )
    this.#session.replay = new Replay(ownInitialize('shared', { capabilities: CAPABILITIES }).message as JsonNode)
  }

  /** Rejects if another process has the socket. */
  async listen(path: string): Promise<void> {
    await once(this.#listener.listen(path), 'listening')
  }

  /** The socket stays taken until the process has gone, so that nobody starts a second beside it. */
  async close(force: boolean): Promise<void> {
    this.#isClosed = true
    const drained = this.#session.drained()
    // This process's own sessions have ended, so any call still open is another's, as the gateway's is to `servers test`.
    await (force ? Promise.race([drained, sleep(OTHERS_CALLS_MS, undefined, { ref: false })]) : drained)
    this.#tellAll({ cause: 'was stopped' })
    this.#session.end()
    this.#dropAll()
    await Promise.all(this.#stopping)
    this.#listener.close()
  }

  #accept(socket: Socket): void {
    let client: SharedClient | undefined
    const lines = new LineReader(Number.POSITIVE_INFINITY, (source, start, end) => {
      const message = readJson(source.subarray(start, end))
      if (!client) client = this.#admit(message.value() as Hello, socket)
      else if (this.#clients.has(client)) client.onMessage(message)
    })
    socket.on('error', () => {}).on('close', () => client && this.#drop(client))
    socket.on('data', (chunk: Buffer) => {
      try {
        lines.push(chunk)
      } catch {
        socket.destroy()
      }
    })
  }

  #admit([keyId, settings]: Hello, socket: Socket): SharedClient | undefined {
    if (this.#isClosed || settings !== this.#settings) return void socket.destroy()
    const client = new SharedClient(keyId, socket, this.#session, this.#clients)
    if (this.#clients.add(client).size === 1) {
      const message = (bytes: Buffer): void => this.#broadcast(bytes)
      this.#changes = new RelayedAnswer({ delivered() {}, head() {}, message, end() {}, fail() {} })
      this.#session.listen(this.#changes)
    }
    client.send(['ready'])
    return client
  }

  /** All hear that a list has changed, and a resource's subscribers that it has. */
  #broadcast(notice: Buffer): void {
    const uri = readJson(notice).get('params')?.get('uri')?.string()
    for (const client of this.#clients) if (uri === undefined || client.watches(uri)) client.stream.event(notice)
  }

  #tellAll(ending: Ending): void {
    for (const client of this.#clients) client.send(['ended', ending])
  }

  #dropAll(): void {
    for (const client of this.#clients) this.#drop(client)
  }

  #drop(client: SharedClient): void {
    if (!this.#clients.delete(client)) return
    client.close()
    if (this.#clients.size === 0) this.#changes?.abort()
  }
}
