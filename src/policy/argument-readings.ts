import { canonicalNumber } from '../wire/canonical-number.ts'
import { foldCase } from '../wire/fold-case.ts'
import type { JsonNode } from '../wire/json.ts'
import { BOUNDS, listedValues, SAME_VALUE_KEYWORDS, type Subschema } from './argument-schema-reader.ts'

export interface Objection {
  outcome: 'fail' | 'ambiguous'
  reason: string
}

/** Values times the subschemas that apply to them. It bounds the validator's time and memory too. */
const MAX_CHECKS = 200_000
const TOO_LARGE: Objection = { outcome: 'ambiguous', reason: 'the arguments hold too many values for a rule to check' }

/**
 * Finds what the validator and the upstream could read differently: a key in another case, or a number that rounding
 * carries across a limit. It looks into every branch of the schema, where the validator stops at its first answer.
 */
export function findOtherReading(root: Subschema, args: JsonNode, parsed: unknown): Objection | undefined {
  let checks = 0
  let roundedNumber: Objection | undefined

  function visit(subschemas: Subschema[], node: JsonNode, value: unknown): Objection | undefined {
    if (subschemas.length === 0) return undefined
    const schemas = subschemas.flatMap(withBranches)
    const size = typeof value === 'object' && value !== null ? sizeOf(value) : 0
    checks += schemas.length * Math.max(size, 1)
    if (checks > MAX_CHECKS) return TOO_LARGE
    if (node.type === 'number') roundedNumber ??= findRounding(schemas, node.text())

    const members: [string | number, JsonNode][] = node.type === 'array' ? [...node.items().entries()] : node.entries()
    const otherCase = node.type === 'object' ? findOtherCase(schemas, node.keys()) : undefined
    if (otherCase) return otherCase
    for (const [key, member] of members) {
      const applying = schemas.flatMap((schema) => memberSchemas(schema, key))
      const objection = visit(applying, member, (value as Record<string, unknown>)[key])
      if (objection) return objection
    }
    return undefined
  }

  return visit([root], args, parsed) ?? roundedNumber
}

function sizeOf(container: object): number {
  return Array.isArray(container) ? container.length : Object.keys(container).length
}

/** Caches what is worked out from a subschema alone. */
function perSchema<T>(derive: (schema: Subschema) => T): (schema: Subschema) => T {
  const known = new WeakMap<Subschema, T>()
  return (schema) => {
    if (!known.has(schema)) known.set(schema, derive(schema))
    return known.get(schema) as T
  }
}

const withBranches: (schema: Subschema) => Subschema[] = perSchema((schema) => {
  const branches = SAME_VALUE_KEYWORDS.flatMap((keyword) => (schema[keyword] ?? []) as Subschema | Subschema[])
  return [schema, ...[...branches, ...Object.values(schema.dependentSchemas ?? {})].flatMap(withBranches)]
})

/** Every pattern is taken to match the key: checking too much here is safe, and spares running it twice. */
function memberSchemas(schema: Subschema, key: string | number): Subschema[] {
  const { properties = {}, patternProperties = {} } = schema
  const candidates =
    typeof key === 'number'
      ? [schema.prefixItems?.[key] ?? schema.items, schema.contains]
      : [
          Object.hasOwn(properties, key) ? properties[key] : schema.additionalProperties,
          ...Object.values(patternProperties),
        ]
  return candidates.filter((candidate) => candidate !== undefined)
}

const namesIn = perSchema((schema) => {
  const names = [
    ...Object.keys({ ...schema.properties, ...schema.dependentSchemas, ...schema.dependentRequired }),
    ...[schema.required ?? [], ...Object.values(schema.dependentRequired ?? {})].flat(),
    ...(schema.propertyNames ? withBranches(schema.propertyNames).flatMap(listedValues).map(String) : []),
  ]
  return { exact: new Set(names), folded: new Map(names.map((name) => [foldCase(name), name])) }
})

function findOtherCase(schemas: Subschema[], keys: string[]): Objection | undefined {
  const named = schemas.map(namesIn)
  for (const key of keys) {
    if (named.some(({ exact }) => exact.has(key))) continue
    const foldedKey = foldCase(key)
    const name = named.find(({ folded }) => folded.has(foldedKey))?.folded.get(foldedKey)
    if (name === undefined) continue
    return { outcome: 'ambiguous', reason: `a key in the arguments differs from ${JSON.stringify(name)} only by case` }
  }
  return undefined
}

/** Rounding keeps order, so a comparison can only go wrong when the rounded number lands on the limit itself. */
function findRounding(schemas: Subschema[], token: string): Objection | undefined {
  const rounded = Number(token)
  if (Number.isFinite(rounded) && canonicalNumber(token) === String(rounded)) return undefined
  const onlyLooksWhole = !/^-?\d+$/.test(token) && (Number.isInteger(rounded) || !Number.isFinite(rounded))
  const misled = schemas.find(
    (schema) =>
      'multipleOf' in schema ||
      (onlyLooksWhole && schema.type?.includes('integer')) ||
      BOUNDS.some((bound) => schema[bound] === rounded) ||
      listedValues(schema).includes(rounded),
  )
  return misled && { outcome: 'fail', reason: `${misled.subject} is too large or too precise to be checked exactly` }
}
