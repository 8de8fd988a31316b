import type { JsonNode } from '../../wire/json.ts'
import type { ReceiptCrypto } from '../crypto.ts'
import { Pass } from './pass.ts'
import { asSigned, hasValidSignature } from './record.ts'
import { brokenVerdict, soundVerdict, type Verdict } from './verdict.ts'

export type { Verdict }

export interface VerifyInput {
  open: () => AsyncIterable<Uint8Array>
  /** False for a pipe. A second reading names the first bad record of a long export. */
  canReopen: boolean
}

export interface VerifyOptions {
  crypto: ReceiptCrypto
  trusted: string[]
  /** A file of arguments, which at least one record must be for. */
  args?: Uint8Array
  /** Demands a whole, unfiltered export. */
  complete?: boolean
  /** An export of more records than this has most of its signature checks spared. */
  checkAllUpTo?: number
  /** Starts again from 0 on a second reading. */
  onProgress?: (bytesRead: number) => void
}

export const CHECK_ALL_UP_TO = 20_000

async function* withProgress(input: VerifyInput, { onProgress }: VerifyOptions): AsyncIterable<Uint8Array> {
  let bytesRead = 0
  for await (const chunk of input.open()) {
    yield chunk
    bytesRead += chunk.length
    onProgress?.(bytesRead)
  }
}

function unmetDemand(pass: Pass, { complete }: VerifyOptions): string | undefined {
  if (pass.matcher?.matches.count === 0) return 'The arguments match no record.'
  if (complete && !pass.export) return "Completeness is unproven: the input does not start with an export's header."
  if (complete && pass.export?.filtered) return 'The export is filtered, so it is not the whole chain.'
  return undefined
}

/** Verifies a receipt, a response, a saved event stream, a list or an export, holding one record at a time. */
export async function verifyReceipts(input: VerifyInput, options: VerifyOptions): Promise<Verdict> {
  const pass = new Pass(options.crypto, options.checkAllUpTo ?? CHECK_ALL_UP_TO)
  const fault = await pass.run(withProgress(input, options), options.args)
  if (fault === undefined) {
    const unmet = unmetDemand(pass, options)
    return unmet ? brokenVerdict(pass, unmet) : soundVerdict(pass, options.trusted)
  }
  if (!pass.export?.sparing) return brokenVerdict(pass, fault)
  if (!input.canReopen) {
    return brokenVerdict(pass, `${fault.slice(0, -1)} (verify it from a file to be sure of the first bad record).`)
  }
  const thorough = new Pass(options.crypto, Number.POSITIVE_INFINITY)
  return brokenVerdict(thorough, (await thorough.run(withProgress(input, options), options.args)) ?? fault)
}

export function verifyReceipt(
  crypto: ReceiptCrypto,
  node: JsonNode,
  trusted: string[],
): { valid: boolean; reason?: string } {
  const record = asSigned(node, 1)
  if (!record || record.kind === 'export')
    return { valid: false, reason: 'This is not a signed receipt; send the value of "sable_receipt" alone.' }
  // Before the signature, so that a stranger's key is never loaded.
  if (!trusted.includes(record.signer)) return { valid: false, reason: "The signer is not one of this gateway's keys." }
  if (hasValidSignature(crypto, record)) return { valid: true }
  return { valid: false, reason: 'The receipt was altered: its signature does not match.' }
}
