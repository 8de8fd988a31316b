import { receiptHolder } from '../../receipts/fingerprint.ts'
import { STEERING_STATUSES } from '../../upstream/upstream.ts'
import { editedBuffers } from '../../wire/edited-bytes.ts'
import type { RpcResponse } from '../../wire/rpc.ts'
import { type Edit, setMember } from '../../wire/splice.ts'
import type { Call } from '../call.ts'
import type { Reply } from '../stage.ts'
import { refusalForm } from './refusal-form.ts'

/** Gives the caller the server's own bytes, with the edits and the receipt spliced in, or else the failure. */
export function sendReply({ caller, request, via }: Call, { outcome, edits, receipt }: Reply): void {
  const { status, response, failure } = outcome
  const steering = !via && STEERING_STATUSES.includes(status) ? status : undefined
  // A stream that was opened by GET has no request that an error could answer.
  if (request.outgoing.method === 'GET' && caller.isStreaming) return void caller.answer(200, [])
  if (!response) return void (failure ? caller.refuse(failure, receipt, steering) : caller.answer(status, []))

  if (failure) caller.nameFailure(failure)
  // The server may have been asked under an id of the gateway's, or have answered with none.
  if (request.outgoing.id && response.id?.text() !== caller.id) edits.push(setMember(response.node, 'id', caller.id))
  if (receipt) edits.push(...receiptEdits(response, receipt.text))
  const ourStatus = failure ? (steering ?? refusalForm(failure, caller.isMcpClient).status) : status
  caller.answer(ourStatus, editedBuffers(response.node.source, edits), receipt)
}

function receiptEdits({ body, member }: RpcResponse, receipt: string): Edit[] {
  const holder = receiptHolder(body, member)
  if (holder?.type === 'object') return [setMember(holder, 'sable_receipt', receipt)]
  // An error's `data` may be any value, and is then left as it is.
  if (holder && holder.type !== 'null') return []
  return [setMember(body, member === 'result' ? '_meta' : 'data', `{"sable_receipt":${receipt}}`)]
}
