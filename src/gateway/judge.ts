import { fingerprintAnswer } from '../receipts/fingerprint.ts'
import { nodeCrypto } from '../receipts/node-crypto.ts'
import type { CallStatus } from '../receipts/record.ts'
import type { Charge } from '../store/ledger/holds.ts'
import type { Settlement } from '../store/ledger/ledger.ts'
import type { Server } from '../store/registry/entities.ts'
import { unusable } from '../upstream/failures.ts'
import type { Outcome } from '../upstream/route.ts'
import { OversizedAnswer } from '../upstream/transport.ts'
import { memberReader, RpcError } from '../wire/members.ts'
import { isUnreadable, optionalObject, type RpcResponse } from '../wire/rpc.ts'
import { continuationToken } from './admit.ts'

const readResult = memberReader('_meta', 'isError', 'resultType', 'requestState')
const readError = memberReader('data')
const readHolder = memberReader('sable_receipt')

/** Says how a forwarded call ended. An answer that has more than one reading becomes the outcome's failure. */
export function judge(server: Server, call: Charge, outcome: Outcome, latencyMs: number): Settlement {
  const { delivered, response } = outcome
  try {
    const reading = response && readResponse(call, response)
    const result = response && fingerprintAnswer(nodeCrypto, response.body, response.member)
    const status = outcome.failure || !reading ? failureStatus(outcome) : reading.status
    return { status, delivered, result, latencyMs, continuation: reading?.continuation }
  } catch (error) {
    if (!isUnreadable(error)) throw error
    outcome.response = undefined
    outcome.failure ??= unusable(server, error.message)
    return { status: 'error', delivered, result: undefined, latencyMs }
  }
}

function readResponse(call: Charge, { member, body }: RpcResponse): { status: CallStatus; continuation?: string } {
  if (member === 'error') {
    readHolder(readError(body).data)
    return { status: 'upstream_error' }
  }
  const { _meta, isError, resultType, requestState } = readResult(body)
  readHolder(optionalObject(_meta, '_meta'))
  if (isError && isError.type !== 'boolean' && isError.type !== 'null')
    throw new RpcError('"isError" must be true or false')
  const type = resultType?.string()
  if (type === 'task') throw new RpcError('it answered with a task, and tasks are not passed')
  if (type === 'input_required') return { status: 'ok', continuation: continuationToken(call, requestState) }
  return { status: isError?.text() === 'true' ? 'tool_error' : 'ok' }
}

function failureStatus({ failure, delivered }: Outcome): CallStatus {
  if (failure instanceof OversizedAnswer) return 'upstream_error'
  if (!delivered || failure?.code.startsWith('upstream_')) return 'error'
  return failure?.code === 'cancelled' ? 'cancelled' : 'interrupted'
}
