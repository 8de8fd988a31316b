import { JsonError, type JsonNode, readJson } from '../../wire/json.ts'
import { encodeText } from '../../wire/json-text.ts'
import type { Hashing } from '../crypto.ts'
import { fingerprintArguments } from '../fingerprint.ts'
import { Fault } from './fault.ts'
import { decoderFor } from './input.ts'
import type { Signed } from './record.ts'

const MAX_LISTED = 20
const MAX_REMEMBERED_TOOLS = 4096

export interface ArgumentMatches {
  count: number
  /** The first twenty. */
  seqs: number[]
}

function readArguments(file: Uint8Array): JsonNode {
  try {
    return readJson(encodeText(decoderFor(file).decode(file)))
  } catch (error) {
    if (!(error instanceof JsonError)) throw error
    throw new Fault(`The arguments cannot be read: ${error.message}.`)
  }
}

/** Finds the calls and approvals that were for the arguments in a file. */
export class ArgumentMatcher {
  readonly matches: ArgumentMatches = { count: 0, seqs: [] }
  private readonly crypto: Hashing
  private readonly args: JsonNode
  private readonly fingerprints = new Map<string, string>()

  constructor(crypto: Hashing, file: Uint8Array) {
    this.crypto = crypto
    this.args = readArguments(file)
  }

  add({ node, seq }: Signed): void {
    const calls = node.get('actions')?.get('calls')?.items() ?? [node]
    if (!calls.some((call) => this.fits(call))) return
    if (++this.matches.count <= MAX_LISTED && seq !== undefined) this.matches.seqs.push(seq)
  }

  private fits(call: JsonNode): boolean {
    const tool = call.get('tool')?.string()
    if (tool === undefined) return false
    if (this.fingerprints.size > MAX_REMEMBERED_TOOLS) this.fingerprints.clear()
    const fp = this.fingerprints.get(tool) ?? fingerprintArguments(this.crypto, tool, this.args).fp
    this.fingerprints.set(tool, fp)
    return fp === call.get('args_fp')?.string()
  }
}
