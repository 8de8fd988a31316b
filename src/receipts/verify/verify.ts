import type { JsonNode } from '../../wire/json.ts'
import type { ReceiptCrypto, VerifierCrypto } from '../crypto.ts'
import { Reading } from './reading.ts'
import { asSigned, signedBytes } from './record.ts'
import { brokenVerdict, leftOutClause, soundVerdict, type Verdict } from './verdict.ts'

export type { Verdict }

export interface VerifyInput {
  open: () => AsyncIterable<Uint8Array>
  /** False for a pipe. A second reading finds a replaced signature in a long export that has no `blocks`. */
  canReopen: boolean
}

export interface VerifyOptions {
  crypto: VerifierCrypto
  trusted: string[]
  /** A file of arguments, which at least one record must be for. */
  args?: Uint8Array
  /** Demands a whole, unfiltered export. */
  complete?: boolean
  /** An export of more records than this has most of its signature checks spared. */
  checkAllUpTo?: number
  /** `locating` is the second reading, which starts again from 0. */
  onProgress?: (bytesRead: number, phase: 'reading' | 'locating') => void
}

export const CHECK_ALL_UP_TO = 20_000

async function read(
  input: VerifyInput,
  options: VerifyOptions,
  again: boolean,
): Promise<[Reading, string | undefined]> {
  async function* chunks(): AsyncIterable<Uint8Array> {
    let bytesRead = 0
    for await (const chunk of input.open()) {
      yield chunk
      bytesRead += chunk.length
      options.onProgress?.(bytesRead, again ? 'locating' : 'reading')
    }
  }
  const reading = new Reading(
    options.crypto,
    again ? Number.POSITIVE_INFINITY : (options.checkAllUpTo ?? CHECK_ALL_UP_TO),
  )
  return [reading, await reading.run(chunks(), options.args)]
}

function unmetDemand(reading: Reading, { complete }: VerifyOptions): string | undefined {
  if (reading.matcher?.matches.count === 0) return 'The arguments match no record.'
  if (!complete) return undefined
  if (reading.chains.length === 0) return "Completeness is unproven: the input does not start with an export's header."
  if (reading.chainsLeftOut.size > 0) return `The export is not whole: ${leftOutClause(reading)}.`
  if (reading.chains.some(({ filtered }) => filtered)) return 'The export is filtered, so it is not the whole chain.'
  return undefined
}

/** Verifies a receipt, a response, a saved event stream, a list or an export, holding few records at a time. */
export async function verifyReceipts(input: VerifyInput, options: VerifyOptions): Promise<Verdict> {
  const [reading, fault] = await read(input, options, false)
  if (fault === undefined) {
    const unmet = unmetDemand(reading, options)
    return unmet ? brokenVerdict(reading, unmet) : soundVerdict(reading, options.trusted)
  }
  if (!reading.chains.at(-1)?.needsEverySignature) return brokenVerdict(reading, fault)
  if (!input.canReopen) return brokenVerdict(reading, `${fault.slice(0, -1)} (verify it from a file to see which).`)
  const [thorough, located] = await read(input, options, true)
  return brokenVerdict(thorough, located ?? fault)
}

export function verifyReceipt(
  crypto: ReceiptCrypto,
  node: JsonNode,
  trusted: string[],
): { valid: boolean; reason?: string } {
  const record = asSigned(node.get('signature') ? node : (node.get('sable_receipt') ?? node), 1)
  if (!record || record.kind === 'export')
    return { valid: false, reason: 'This is not a signed receipt; send the value of "sable_receipt" alone.' }
  // Before the signature, so that a stranger's key is never loaded.
  if (!trusted.includes(record.signer)) return { valid: false, reason: "The signer is not one of this gateway's keys." }
  if (crypto.verify(signedBytes(record), record.signature.string() as string, record.signer)) return { valid: true }
  return { valid: false, reason: 'The receipt was altered: its signature does not match.' }
}
