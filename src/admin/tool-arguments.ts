import { Problem } from '../problem.ts'
import { JsonError, type JsonNode, readJson } from '../wire/json.ts'

/** A call's arguments, from the JSON text that a person gave. */
export function readArguments(text = '{}'): JsonNode {
  try {
    const args = readJson(Buffer.from(text))
    if (args.type === 'object') return args
  } catch (error) {
    if (error instanceof JsonError)
      throw new Problem('invalid_input', `The arguments cannot be read: ${error.message}.`)
    throw error
  }
  throw new Problem('invalid_input', 'The arguments must be a JSON object.')
}
