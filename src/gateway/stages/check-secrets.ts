import { denial, ruleName } from '../../policy/permissions.ts'
import { Refusal } from '../../policy/refusal.ts'
import type { RuleLayer } from '../../policy/rules.ts'
import { redactJson } from '../../policy/secrets.ts'
import type { JsonNode } from '../../wire/json.ts'
import { type RpcRequest, type RpcResponse, readMessage } from '../../wire/rpc.ts'
import { applyEdits } from '../../wire/splice.ts'
import type { Call } from '../call.ts'
import { type Answer, type Next, readAnswer, type Stage } from '../stage.ts'

const distinct = (kinds: string[]): string[] => [...new Set(kinds)].sort()

/** The client's own, or handed out by the server to be sent back. Any of them may be a signed token. */
const NOT_THE_AGENTS = ['_meta', 'requestState', 'cursor', 'taskId']

function sentBy({ request: { message } }: Call): JsonNode[] {
  if (message && 'body' in message) return [message.body]
  return message?.params?.entries().flatMap(([name, value]) => (NOT_THE_AGENTS.includes(name) ? [] : value)) ?? []
}

/** Refuses a request that would send a credential: in its params, or in an answer to what the server asked. */
export const refuseSentSecrets: Stage = (call, next) => {
  const layer = call.grant.secrets
  if (!layer) return next(call)
  const kinds = distinct(sentBy(call).flatMap((node) => redactJson(node).kinds))
  if (kinds.length === 0) return next(call)
  const reason = `The arguments hold a credential (${kinds.join(', ')}), which ${layer.label} does not let out. Leave it out.`
  call.decision = denial(ruleName(layer, 'secrets', layer.rules.secrets as string), reason)
  return new Refusal('policy_denied', reason)
}

/** Replaces the credentials in a result or an error, or withholds it. */
export const screenResult: Stage = (call, next) =>
  call.grant.secrets ? screen(call, next, call.grant.secrets) : next(call)

async function screen(call: Call, next: Next, layer: RuleLayer): Promise<Answer> {
  const answer = await next(call)
  if (answer instanceof Refusal || !answer.outcome.response) return answer
  const { outcome } = answer
  const { body, node } = answer.outcome.response
  // The state of a call that goes on is often a signed token, and must come back as it was.
  const state = body.get('resultType')?.string() === 'input_required' ? body.get('requestState') : undefined
  const { kinds, edits } = redactJson(body, state)
  if (kinds.length === 0) return answer
  const isWithheld = layer.rules.secrets === 'block'
  note(call, kinds, isWithheld)
  if (isWithheld) {
    const cause = `its result holds a credential (${distinct(kinds).join(', ')}), so ${layer.label} withholds it`
    outcome.response = undefined
    outcome.failure ??= new Refusal('policy_denied', `The server answered, but ${cause}.`)
  } else {
    const redacted = Buffer.from(applyEdits(node.source, edits))
    outcome.response = readAnswer(call, answer, () => readMessage(redacted) as RpcResponse)
  }
  return answer
}

/** A notification or request of the server's as the caller may have it. Undefined if it is withheld. */
export function screenEvent(call: Pick<Call, 'grant' | 'extras'>, { node, params }: RpcRequest): Buffer | undefined {
  const layer = call.grant.secrets
  const found = layer && params && redactJson(params)
  if (!found?.kinds.length) return node.source as Buffer
  note(call, found.kinds, false)
  return layer?.rules.secrets === 'block' ? undefined : Buffer.from(applyEdits(node.source, found.edits))
}

function note(call: Pick<Call, 'extras'>, kinds: string[], isWithheld: boolean): void {
  const { count = 0, kinds: earlier = [] } = call.extras?.redacted ?? {}
  const redacted = { count: count + kinds.length, kinds: distinct([...earlier, ...kinds]) }
  call.extras = { ...call.extras, redacted: isWithheld ? { ...redacted, withheld: true } : redacted }
}
