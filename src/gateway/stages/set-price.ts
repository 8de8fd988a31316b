import { fingerprintArguments } from '../../receipts/fingerprint.ts'
import { fingerprintTaken } from '../../receipts/large/read-large.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { Fingerprint } from '../../receipts/record.ts'
import type { Ledger } from '../../store/ledger/ledger.ts'
import type { JsonNode } from '../../wire/json.ts'
import type { RpcRequest } from '../../wire/rpc.ts'
import type { Call } from '../call.ts'
import { priceOf } from '../keys/terms.ts'
import type { Answer, Next, Stage } from '../stage.ts'

/** The fingerprint of a tool's arguments, or of a read's params. It is taken once, and only of a call that needs it. */
export function argumentsOf(call: Call): Fingerprint {
  const { tool, method, params, message } = call.request
  call.args ??=
    (tool && fingerprintTaken(params.arguments, tool)) ||
    fingerprintArguments(
      nodeCrypto,
      tool ?? (method as string),
      tool ? params.arguments : (message as RpcRequest).params,
    )
  return call.args
}

/** Names the right to carry on this very call with the state that the server handed out. */
export function continuationToken(call: Call, state: JsonNode | undefined): string {
  const { agent, server } = call.grant
  return nodeCrypto.sha256(JSON.stringify([agent.key.id, server.id, argumentsOf(call).fp, state?.string() ?? null]))
}

/** A read is free, and so is a retry that carries on a call which answered `input_required`. */
export function setPrice(ledger: Ledger): Stage {
  function priced(call: Call, next: Next): Answer | Promise<Answer> {
    const { tool } = call.request
    call.price = tool && !call.continuation ? priceOf(call.grant.server, tool) : 0
    return next(call)
  }

  async function continuing(call: Call, next: Next): Promise<Answer> {
    const token = continuationToken(call, call.request.params.requestState)
    const right = await ledger.continuations.find(token, Date.now())
    call.continuation = right && { token, approval: right.approval }
    return priced(call, next)
  }

  return (call, next) => {
    const { tool, params } = call.request
    return tool && (params.requestState || params.inputResponses) ? continuing(call, next) : priced(call, next)
  }
}
