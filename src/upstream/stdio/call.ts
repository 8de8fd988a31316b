import type { JsonNode } from '../../wire/json.ts'
import type { RelayedAnswer } from '../relayed-answer.ts'

/** One of the several clients of a process that all keys share. */
export interface Client {
  keyId: string
  /** For what concerns it outside its calls. */
  stream: RelayedAnswer
}

/** A caller's request. The process knows it only by `id`. */
export interface Call {
  id: number
  method: string
  callerId: JsonNode
  callerToken: JsonNode | undefined
  client: Client | undefined
  /** The task whose result it waits for, or that it asks about. */
  taskId: string | undefined
  /** Another call with the same id was abandoned, and a cancellation that follows may mean that one. */
  sharedItsId?: boolean
  listening: boolean
  answer: RelayedAnswer
  /** Until it is sent. */
  line: Buffer | undefined
  /** Sees the response before the caller does. */
  onResponse?: (response: JsonNode) => void
}
