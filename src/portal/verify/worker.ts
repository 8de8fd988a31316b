/** Runs the command line's own verifier off the page's thread. */
import { nativeCrypto, portableCrypto } from '../../receipts/portable-crypto.ts'
import { type Verdict, verifyReceipts } from '../../receipts/verify/verify.ts'

export interface Job {
  input: Blob
  trusted: string[]
  args?: string
  complete?: boolean
}

export interface Progress {
  /** How much of the input has been read. */
  share: number
  phase: 'reading' | 'locating'
  /** The browser has no Ed25519 of its own here. */
  isSlow?: boolean
}

export type Report = Progress | { verdict: Verdict } | { failure: string }

const CHUNK_BYTES = 256 * 1024
/** Plain JavaScript takes several milliseconds a signature, so it reads less at a time, and spares them sooner. */
const SLOW = { chunkBytes: 32 * 1024, checkAllUpTo: 1000 }

const report = (message: Report): void => postMessage(message)

async function* chunksOf(input: Blob, bytes: number): AsyncIterable<Uint8Array> {
  for (let start = 0; start < input.size; start += bytes) {
    yield new Uint8Array(await input.slice(start, start + bytes).arrayBuffer())
  }
}

async function verify({ input, trusted, args, complete }: Job): Promise<Verdict> {
  const native = await nativeCrypto()
  return verifyReceipts(
    { open: () => chunksOf(input, native ? CHUNK_BYTES : SLOW.chunkBytes), canReopen: true },
    {
      crypto: native ?? portableCrypto,
      trusted,
      complete,
      args: args ? new TextEncoder().encode(args) : undefined,
      checkAllUpTo: native ? undefined : SLOW.checkAllUpTo,
      onProgress: (bytes, phase) => report({ share: bytes / input.size, phase, isSlow: !native }),
    },
  )
}

addEventListener('message', ({ data }: MessageEvent<Job>) =>
  verify(data).then(
    (verdict) => report({ verdict }),
    (error: Error) => report({ failure: `The input could not be read: ${error.message}` }),
  ),
)
