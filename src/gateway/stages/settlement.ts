import { fingerprintAnswer } from '../../receipts/fingerprint.ts'
import { fingerprintTaken } from '../../receipts/large/read-large.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { CallStatus } from '../../receipts/record.ts'
import type { Settlement } from '../../store/ledger/ledger.ts'
import type { Outcome } from '../../upstream/route.ts'
import { OversizedAnswer } from '../../upstream/transport.ts'
import { memberReader, RpcError } from '../../wire/members.ts'
import { optionalObject, type RpcResponse } from '../../wire/rpc.ts'
import type { Call } from '../call.ts'
import { type Reply, readAnswer } from '../stage.ts'
import { continuationToken } from './set-price.ts'

/** What a proxy in front of the server answers when it has stopped waiting. The second is Cloudflare's. */
const GATEWAY_TIMEOUTS = [504, 524]

const readResult = memberReader('_meta', 'isError', 'resultType', 'requestState')
const readError = memberReader('data')
const readHolder = memberReader('sable_receipt')

/** Says how a forwarded call ended. */
export function settlementOf(call: Call, reply: Reply, startedAt: number): Settlement {
  const latencyMs = Math.round(performance.now() - startedAt)
  const { outcome } = reply
  const { delivered, response } = outcome
  const reading = response && readAnswer(call, reply, () => readResponse(call, response))
  const result =
    reading && (fingerprintTaken(response.body) ?? fingerprintAnswer(nodeCrypto, response.body, response.member))
  const status = outcome.failure || !reading ? failureStatus(outcome) : reading.status
  return {
    status,
    delivered,
    result,
    latencyMs,
    continuation: reading?.continuation,
    cost: call.cost,
    extras: call.extras,
  }
}

function readResponse(call: Call, { member, body }: RpcResponse): { status: CallStatus; continuation?: string } {
  if (member === 'error') {
    readHolder(readError(body).data)
    return { status: 'upstream_error' }
  }
  const { _meta, isError, resultType, requestState } = readResult(body)
  readHolder(optionalObject(_meta, '_meta'))
  if (isError && isError.type !== 'boolean' && isError.type !== 'null')
    throw new RpcError('"isError" must be true or false')
  const type = resultType?.string()
  if (type === 'input_required') return { status: 'ok', continuation: continuationToken(call, requestState) }
  return { status: isError?.text() === 'true' ? 'tool_error' : 'ok' }
}

/** A call that may have run is paid for. One has not if it was never delivered, or the server turned it down. */
function failureStatus({ failure, delivered, status }: Outcome): CallStatus {
  if (failure instanceof OversizedAnswer) return 'upstream_error'
  const wasTurnedDown = failure?.code === 'upstream_auth' || (status >= 300 && !GATEWAY_TIMEOUTS.includes(status))
  if (!delivered || wasTurnedDown) return 'error'
  return failure?.code === 'cancelled' ? 'cancelled' : 'interrupted'
}
