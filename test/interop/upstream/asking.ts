// Tools that need something from the client. The SDK turns `input_required` into a request on the stream for 2025 clients.
import { randomBytes } from 'node:crypto'
import { createRequestStateCodec, inputRequired, inputResponse } from '@modelcontextprotocol/server'
import { z } from 'zod'
import { messages, result, text } from './content.ts'

export const requestStates = createRequestStateCodec({ key: randomBytes(32) })

const form = (properties, required = Object.keys(properties), message = 'Fill this in') =>
  inputRequired.elicit({ message, requestedSchema: { type: 'object', properties, required } })
const field = (name, type = 'string') => form({ [name]: { type } })
const sample = (prompt) =>
  inputRequired.createMessage({ messages: [{ role: 'user', content: text(prompt) }], maxTokens: 100 })
const roots = inputRequired.listRoots()

const titled = [1, 2, 3].map((n) => ({ const: `value${n}`, title: `Choice ${n}` }))
const untitled = { type: 'string', enum: ['option1', 'option2', 'option3'] }
const EVERY_ENUM = {
  untitledSingle: untitled,
  titledSingle: { type: 'string', oneOf: titled },
  legacyEnum: { type: 'string', enum: ['opt1', 'opt2', 'opt3'], enumNames: ['One', 'Two', 'Three'] },
  untitledMulti: { type: 'array', items: untitled },
  titledMulti: { type: 'array', items: { anyOf: titled } },
}
const EVERY_DEFAULT = {
  name: { type: 'string', default: 'John Doe' },
  age: { type: 'integer', default: 30 },
  score: { type: 'number', default: 95.5 },
  status: { type: 'string', enum: ['active', 'inactive', 'pending'], default: 'active' },
  verified: { type: 'boolean', default: true },
}

const isAnswered = (context, inputRequests) =>
  Object.keys(inputRequests).every((key) => inputResponse(context.mcpReq.inputResponses, key).kind !== 'missing')

/** Asks until every request has an answer, then repeats the answers. */
function ask(context, inputRequests, wrap = result) {
  if (!isAnswered(context, inputRequests)) return inputRequired({ inputRequests })
  return wrap(text(`Answers: ${JSON.stringify(context.mcpReq.inputResponses)}`))
}

/** Asks one round after another, keeping its place in signed request state. */
async function askInRounds(context, ...rounds) {
  const asked = context.mcpReq.requestState()
  const round = asked === undefined ? 0 : asked.round + Number(isAnswered(context, rounds[asked.round]))
  if (round === rounds.length) return result(text('state-ok'))
  return inputRequired({ inputRequests: rounds[round], requestState: await requestStates.mint({ round }) })
}

function askWhatIsOffered(context) {
  const offered = context.mcpReq.envelope?.['io.modelcontextprotocol/clientCapabilities'] ?? {}
  const requests = Object.entries({ sampling: sample('Say hello'), elicitation: field('name'), roots })
  return ask(context, Object.fromEntries(requests.filter(([capability]) => capability in offered)))
}

const TOOLS = {
  test_elicitation_sep1034_defaults: (context) => ask(context, { form: form(EVERY_DEFAULT, []) }),
  test_elicitation_sep1330_enums: (context) => ask(context, { form: form(EVERY_ENUM, []) }),
  test_missing_capability: (context) => ask(context, { reply: sample('Say hello') }),
  test_streaming_elicitation: (context) => ask(context, { user_name: field('name') }),
  test_input_required_result_elicitation: (context) => ask(context, { user_name: field('name') }),
  test_input_required_result_sampling: (context) => ask(context, { capital_question: sample('Name a capital') }),
  test_input_required_result_list_roots: (context) => ask(context, { client_roots: roots }),
  test_input_required_result_capabilities: askWhatIsOffered,
  test_input_required_result_request_state: (context) => askInRounds(context, { confirm: field('ok', 'boolean') }),
  test_input_required_result_tampered_state: (context) => askInRounds(context, { confirm: field('ok', 'boolean') }),
  test_input_required_result_multi_round: (context) =>
    askInRounds(context, { step1: field('name') }, { step2: field('color') }),
  test_input_required_result_multiple_inputs: (context) =>
    askInRounds(context, { user_name: field('name'), greeting: sample('Say hello'), client_roots: roots }),
}

export function registerAsking(server) {
  const description = 'Asks the client for input'
  for (const [name, handler] of Object.entries(TOOLS)) server.registerTool(name, { description }, handler)
  server.registerTool(
    'test_sampling',
    { description, inputSchema: z.object({ prompt: z.string() }) },
    (args, context) => ask(context, { reply: sample(args.prompt) }),
  )
  const account = { username: { type: 'string' }, email: { type: 'string' } }
  server.registerTool(
    'test_elicitation',
    { description, inputSchema: z.object({ message: z.string() }) },
    (args, context) => ask(context, { account: form(account, Object.keys(account), args.message) }),
  )
  server.registerPrompt('test_input_required_result_prompt', { description }, (context) =>
    ask(context, { user_context: field('context') }, messages),
  )
}
