/** Runs the command line's own verifier off the page's thread: a signature takes tweetnacl several milliseconds. */
import { portableCrypto } from '../../receipts/portable-crypto.ts'
import { type Verdict, verifyReceipts } from '../../receipts/verify/verify.ts'

export interface Job {
  input: Blob
  trusted: string[]
  args?: string
  complete?: boolean
}

/** `share` is how much of the input has been read. */
export type Report = { share: number } | { verdict: Verdict } | { failure: string }

const CHUNK_BYTES = 64 * 1024
/** About seven seconds of signatures. In a longer export, the chain vouches for most of them. */
const CHECK_ALL_UP_TO = 1000

const report = (message: Report): void => postMessage(message)

async function* chunksOf(input: Blob): AsyncIterable<Uint8Array> {
  for (let start = 0; start < input.size; start += CHUNK_BYTES) {
    yield new Uint8Array(await input.slice(start, start + CHUNK_BYTES).arrayBuffer())
  }
}

addEventListener('message', ({ data: { input, trusted, args, complete } }: MessageEvent<Job>) => {
  const options = {
    crypto: portableCrypto,
    trusted,
    complete,
    args: args ? new TextEncoder().encode(args) : undefined,
    checkAllUpTo: CHECK_ALL_UP_TO,
    onProgress: (bytes: number) => report({ share: bytes / input.size }),
  }
  verifyReceipts({ open: () => chunksOf(input), canReopen: true }, options).then(
    (verdict) => report({ verdict }),
    (error: Error) => report({ failure: `The input could not be read: ${error.message}` }),
  )
})
