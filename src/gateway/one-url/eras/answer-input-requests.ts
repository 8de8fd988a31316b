/** For a client of the handshake era and a server of 2026-07-28: `input_required` becomes requests to the client. */
import { setTimeout as sleep } from 'node:timers/promises'
import { HOUR_MS } from '../../../policy/periods.ts'
import { Refusal } from '../../../policy/refusal.ts'
import { newId } from '../../../store/ids.ts'
import type { DeferredRequest } from '../../../upstream/client/deferred-request.ts'
import type { Listener, Outcome, OutgoingRequest, PendingRequest, Route } from '../../../upstream/route.ts'
import type { JsonNode } from '../../../wire/json.ts'
import { objectText, withMembers } from '../../../wire/object-text.ts'
import { errorText, type RpcRequest, type RpcResponse, readMessage } from '../../../wire/rpc.ts'
import { withParams } from './changed-request.ts'
import { INPUT_METHODS, withResponse } from './input.ts'

/** As many as one price buys on a proxy URL. */
const MAX_ROUNDS = 16
/** A server that sends only its state wants to be asked again in a while. */
const POLL_MS = 250
const UNANSWERED = new Refusal('cancelled', 'The server asked for input, and the client gave none within an hour.')

/** Resolves with the client's reply, or with nothing if it cannot be asked. */
export type AskClient = (request: RpcRequest) => Promise<RpcResponse | undefined>

function asRequest(input: JsonNode): RpcRequest | undefined {
  const [method = '', params] = [input.get('method')?.string(), input.get('params')]
  if (!INPUT_METHODS.has(method)) return undefined
  const lacksId = params?.get('mode')?.string() === 'url' && !params.get('elicitationId')
  const text = withMembers(params, lacksId ? { elicitationId: `"${newId('elicitation')}"` } : {})
  return readMessage(Buffer.from(`{"jsonrpc":"2.0","id":0,"method":"${method}","params":${text}}`)) as RpcRequest
}

/** The `inputResponses`, or undefined if the client did not give them all. */
async function gather(inputs: [string, JsonNode][], askClient: AskClient): Promise<string | undefined> {
  if (inputs.length === 0) await sleep(POLL_MS)
  const requests = inputs.map(([, input]) => asRequest(input))
  const replies = await Promise.all(requests.map((request) => request && askClient(request)))
  if (replies.some((reply) => reply?.member !== 'result')) return undefined
  return objectText(inputs.map(([name], index) => [name, replies[index]?.body.text()]))
}

/** A wait for the client, which can be cut short like a request. The call has reached its server by then. */
function waiting(earlier: Outcome, work: Promise<unknown>): PendingRequest {
  let abort: PendingRequest['abort'] = () => {}
  const timer = setTimeout(() => abort(UNANSWERED), HOUR_MS).unref()
  const outcome = new Promise<Outcome>((resolve, reject) => {
    abort = (failure) => resolve({ ...earlier, response: undefined, failure })
    work.then(() => resolve(earlier), reject)
  }).finally(() => clearTimeout(timer))
  return { outcome, abort, pause() {}, resume() {}, renew() {} }
}

/** All its rounds are one call, with one receipt. */
export async function answerInputRequests(
  server: Route,
  outgoing: OutgoingRequest,
  listener: Listener,
  deferred: DeferredRequest,
  askClient: AskClient,
): Promise<Outcome> {
  let outcome = await deferred.send(() => server.ask(outgoing, listener))
  for (let round = 1; outcome.response?.body.get('resultType')?.string() === 'input_required'; round++) {
    const [earlier, result] = [outcome, outcome.response.body]
    const gathering = round <= MAX_ROUNDS ? gather(result.get('inputRequests')?.entries() ?? [], askClient) : undefined
    const { failure } = await deferred.send(() => waiting(earlier, Promise.resolve(gathering)))
    if (failure) return { ...earlier, response: undefined, failure }
    const inputResponses = await gathering
    if (!inputResponses) {
      return withResponse(earlier, errorText('0', -32603, 'The server needs input that this client did not give.'))
    }
    const retry = withParams(outgoing, { inputResponses, requestState: result.get('requestState')?.text() })
    outcome = { ...(await deferred.send(() => server.ask(retry, listener))), delivered: true }
  }
  return outcome
}
