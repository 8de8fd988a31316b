import type { Refusal } from '../../policy/refusal.ts'

/** Why a process has gone, or never came. */
export interface Ending {
  /** Follows "The command of the server …". Agents may read it. */
  cause: string
  /** For the operator alone. Absent if the cause says it all. */
  detail?: string
}

export interface ConnectionEvents {
  line(bytes: Buffer): void
  /** The request with this id will get no usable answer. */
  failed(id: number, failure: Refusal): void
  ended(ending: Ending): void
}

/** Lines to and from a server's process. No event comes before it has been made, or after `stop`. */
export interface Connection {
  readonly hasStarted: boolean
  readonly isBackedUp: boolean
  write(line: Buffer): void
  /** Stops reading until the returned function is called. */
  pause(): () => void
  stop(): Promise<void>
}

/** How much may wait for a reader that has stopped reading. */
export const MAX_UNREAD_BYTES: number = 64 << 20

/** Gives `Connection.pause` for a stream, which flows again once every pause has ended. */
export function pauser(stream: () => NodeJS.ReadableStream | undefined): () => () => void {
  let pauses = 0
  return () => {
    if (pauses++ === 0) stream()?.pause()
    return () => {
      if (--pauses === 0) stream()?.resume()
    }
  }
}
