/**
 * How other processes reach the one that holds a call: one question and one reply on a loopback connection. Both are
 * encrypted with a token that never travels, so whoever takes over a port can neither read nor forge them.
 */
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import type { Store } from '../../store/store.ts'
import { seal, unseal } from '../../store/vault/vault.ts'
import type { ApprovalDetail, DecidedApproval, Ruling, WaitingApproval } from './waiting.ts'

export interface Holder {
  list(): Promise<WaitingApproval[]>
  show(id: string): Promise<ApprovalDetail | undefined>
  decide(id: string, ruling: Ruling): Promise<DecidedApproval | 'unrecorded' | undefined>
}

export interface Channel {
  close(): Promise<void>
}

export interface ChannelAddress {
  port: number
  token: string
}

type Reply<Method extends keyof Holder> = Awaited<ReturnType<Holder[Method]>>

const OWNER_PREFIX = 'channel:'
const LOOPBACK = '127.0.0.1'
const MAX_QUESTION_BYTES = 8192
const MAX_REPLY_BYTES = 64 << 20
const DEADLINE_MS = 10_000

/** A reply is bound to its question, whose first bytes are a random nonce, so an old one cannot be played back. */
const replyLabel = (question: Buffer): string => `reply:${question.toString('hex', 0, 12)}`

export async function openChannel(store: Store, holder: Holder): Promise<Channel> {
  const token = randomBytes(32)
  const owner = OWNER_PREFIX + store.presence.enter()
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    answer(socket.unref(), token, holder).catch(() => socket.destroy())
  })
  await once(server.listen(0, LOOPBACK).unref(), 'listening')
  const address: ChannelAddress = { port: (server.address() as AddressInfo).port, token: token.toString('hex') }
  try {
    await store.change(() => {
      for (const other of store.vault.owners(OWNER_PREFIX)) if (!isLive(store, other)) store.vault.delete(other)
      store.vault.set(owner, address)
    })
  } catch (error) {
    server.close()
    throw error
  }
  return { close: () => store.change(() => store.vault.delete(owner)).finally(() => server.close()) }
}

/** The channels of the live processes on this home that have held a call. */
export function liveChannels(store: Store): ChannelAddress[] {
  const owners = store.vault.owners(OWNER_PREFIX).filter((owner) => isLive(store, owner))
  return owners.flatMap((owner) => store.vault.get<ChannelAddress>(owner) ?? [])
}

const isLive = (store: Store, owner: string): boolean => store.presence.isAlive(owner.slice(OWNER_PREFIX.length))

/** Rejects unless the holder itself answers. */
export async function askHolder<Method extends keyof Holder>(
  { port, token }: ChannelAddress,
  method: Method,
  ...args: Parameters<Holder[Method]>
): Promise<Reply<Method>> {
  const key = Buffer.from(token, 'hex')
  const question = seal(key, 'question', { method, args })
  const socket = connect({ port, host: LOOPBACK, allowHalfOpen: true }).end(question)
  const opened = unseal(key, replyLabel(question), await readAll(socket, MAX_REPLY_BYTES))
  if (!opened) throw new Error('The reply is not from the holder')
  return (opened.value as { reply: Reply<Method> }).reply
}

async function answer(socket: Socket, token: Buffer, holder: Holder): Promise<void> {
  const question = await readAll(socket, MAX_QUESTION_BYTES)
  const opened = unseal(token, 'question', question)
  if (!opened) throw new Error('The question is not from this home')
  const { method, args } = opened.value as { method: keyof Holder; args: Parameters<Holder['decide']> }
  const reply = await (holder[method] as Holder['decide'])(...args)
  socket.end(seal(token, replyLabel(question), { reply }))
}

/** Reads until the other side has finished writing. The deadline covers the socket's whole life. */
function readAll(socket: Socket, maxBytes: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const deadline = setTimeout(() => socket.destroy(), DEADLINE_MS).unref()
    const chunks: Buffer[] = []
    let length = 0
    socket.on('data', (chunk: Buffer) => {
      length += chunk.length
      if (length > maxBytes) socket.destroy()
      else chunks.push(chunk)
    })
    socket.on('end', () => resolve(Buffer.concat(chunks))).on('error', reject)
    socket.on('close', () => {
      clearTimeout(deadline)
      reject(new Error('The connection closed early'))
    })
  })
}
