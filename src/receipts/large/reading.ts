import { JsonError, type JsonNode, readJson } from '../../wire/json.ts'
import { after, type Tape } from '../../wire/json-tape.ts'
import { fingerprintAnswer, fingerprintArguments } from '../fingerprint.ts'
import { nodeCrypto } from '../node-crypto.ts'
import type { Fingerprint } from '../record.ts'

/** The fingerprint of the value at `token`: a result, or the arguments of `tool`. */
export interface Taken {
  token: number
  tool: string | undefined
  fingerprint: Fingerprint
}

export interface Unread {
  bytes: Uint8Array<ArrayBuffer>
  /** Where a tool's name has a prefix that its server will not see, what ends that. */
  prefixEnd: string | undefined
}

export interface Reading {
  bytes: Uint8Array
  tape?: Tape
  taken?: Taken
  fault?: Pick<JsonError, 'reason' | 'offset'>
}

/** All that takes long about a large message, as values that can pass between threads. */
export function readAndFingerprint({ bytes, prefixEnd }: Unread): Reading {
  try {
    const node = readJson(bytes)
    const end = after(node.tape, node.token)
    // A short tape is part of a larger one, which other documents share.
    const tape = end - node.token < node.tape.length ? node.tape.slice(node.token, end) : node.tape
    const taken = fingerprintIn(node, prefixEnd)
    return { bytes, tape, taken: taken && { ...taken, token: taken.token - node.token } }
  } catch (error) {
    return { bytes, fault: error instanceof JsonError ? { reason: error.reason, offset: error.offset } : undefined }
  }
}

function fingerprintIn(message: JsonNode, prefixEnd: string | undefined): Taken | undefined {
  const result = message.get('result')
  // A listing gets no receipt.
  if (result?.get('content') ?? result?.get('contents'))
    return { token: result.token, tool: undefined, fingerprint: fingerprintAnswer(nodeCrypto, result, 'result') }
  const name = message.get('params')?.get('name')?.string()
  const args = message.get('params')?.get('arguments')
  if (name === undefined || !args) return undefined
  const tool = prefixEnd ? name.split(prefixEnd).slice(1).join(prefixEnd) : name
  return { token: args.token, tool, fingerprint: fingerprintArguments(nodeCrypto, tool, args) }
}
