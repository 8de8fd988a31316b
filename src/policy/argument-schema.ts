import { Ajv2020, type ErrorObject, type ValidateFunction } from 'ajv/dist/2020.js'
import { Problem } from '../problem.ts'
import { type JsonNode, readJson } from '../wire/json.ts'
import { REPLACED_KEYWORDS } from './argument-keywords.ts'
import { PatternBudgetSpent, PatternEngine } from './argument-patterns.ts'
import { findOtherReading, type Objection } from './argument-readings.ts'
import { invalidSchema, listedValues, readSchema, type Subschema } from './argument-schema-reader.ts'

/**
 * `fail` leads to the rule's `otherwise`; `ambiguous` is always refused. The reason is a clause that reaches errors and
 * the disk, so it names only what the schema says, never the caller's keys or values.
 */
export type ArgumentVerdict = { outcome: 'pass' } | Objection

const NO_ARGUMENTS = readJson(Buffer.from('{}'))
const MAX_LISTED_IN_REASON = 20
const metaSchemaChecker = new Ajv2020({ logger: false })

/** Throws a Problem for a schema that could not be enforced as it is written. */
export function compileArgumentSchema(
  source: Record<string, unknown>,
): (args: JsonNode | undefined) => ArgumentVerdict {
  const patterns = new PatternEngine()
  const { schema, validate } = compile(source, patterns)

  return (given) => {
    const args = given === undefined || given.type === 'null' ? NO_ARGUMENTS : given
    if (args.type !== 'object') return { outcome: 'ambiguous', reason: 'the arguments must be an object' }
    const parsed = args.value()
    const objection = findOtherReading(schema, args, parsed)
    if (objection) return objection
    try {
      patterns.renewBudget()
      if (validate(parsed)) return { outcome: 'pass' }
    } catch (error) {
      if (!(error instanceof PatternBudgetSpent)) throw error
      return { outcome: 'fail', reason: "the arguments are too long to be checked against the rule's patterns" }
    }
    return { outcome: 'fail', reason: explain(validate.errors?.at(-1) as ErrorObject) }
  }
}

function compile(
  source: Record<string, unknown>,
  patterns: PatternEngine,
): { schema: Subschema; validate: ValidateFunction } {
  try {
    // Whatever draft it names, a schema is read as 2020-12; the keywords whose meaning changed are refused.
    if (!metaSchemaChecker.validateSchema({ ...source, $schema: undefined })) {
      throw invalidSchema(metaSchemaChecker.errorsText(metaSchemaChecker.errors?.slice(0, 1), { dataVar: 'schema' }))
    }
    const schema = readSchema(source)
    return { schema, validate: newValidator(patterns).compile(schema) }
  } catch (error) {
    throw error instanceof Problem ? error : invalidSchema((error as Error).message.replace('strict mode: ', ''))
  }
}

/** One for each schema, since an ajv instance keeps all that it has compiled. */
function newValidator(patterns: PatternEngine): Ajv2020 {
  const ajv = new Ajv2020({
    meta: false,
    validateSchema: false,
    logger: false,
    verbose: true,
    ownProperties: true,
    // Otherwise 1e999 is not a number, and no bound applies to it.
    strictNumbers: false,
    strictTypes: false,
    strictTuples: false,
    // Otherwise ajv runs each patternProperties pattern through the backtracking engine.
    allowMatchingProperties: true,
    code: { regExp: Object.assign((pattern: string) => patterns.compile(pattern), { code: 're2' }) },
    keywords: ['subject', { keyword: 'errorMessage', schemaType: 'string' }],
  })
  for (const definition of REPLACED_KEYWORDS) ajv.removeKeyword(definition.keyword).addKeyword(definition)
  return ajv
}

/** ajv's `instancePath` and `params` can hold the caller's keys; its messages for these keywords cannot. */
function explain({ keyword, message, parentSchema }: ErrorObject): string {
  const schema = parentSchema as Subschema
  return `${schema.subject} ${schema.errorMessage ?? demandOf(keyword, schema) ?? message}`
}

function demandOf(keyword: string, schema: Subschema): string | undefined {
  if (keyword === 'not') return 'must not match what the rule excludes'
  if (keyword === 'propertyNames') return 'must have only names that the rule permits'
  if (keyword !== 'enum' && keyword !== 'const') return undefined
  const values = listedValues(schema).map((value) => JSON.stringify(value))
  if (values.length > MAX_LISTED_IN_REASON) return `must be one of the ${values.length} values that the rule lists`
  return values.length === 1 ? `must be ${values[0]}` : `must be one of ${values.join(', ')}`
}
