import { Problem } from '../problem.ts'

/** A subschema as it is enforced: references inlined, booleans spelt out and what the author implied made explicit. */
export interface Subschema {
  [keyword: string]: unknown
  /** Names the value it describes, using the schema's own words only. */
  subject: string
  errorMessage?: string
  type?: string | string[]
  required?: string[]
  properties?: Record<string, Subschema>
  patternProperties?: Record<string, Subschema>
  dependentSchemas?: Record<string, Subschema>
  dependentRequired?: Record<string, string[]>
  additionalProperties?: Subschema
  propertyNames?: Subschema
  prefixItems?: Subschema[]
  items?: Subschema
  contains?: Subschema
}

type Source = Record<string, unknown>

interface Place {
  path: string
  errorMessage?: string
  /** Under `not` or `if`, where a stricter subschema would make a laxer rule. */
  isCondition: boolean
  references: string[]
}

const MAX_SUBSCHEMAS = 1000
export const BOUNDS = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum']
export const SAME_VALUE_KEYWORDS = ['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else']
const KEYWORDS_BY_TYPE = {
  number: [...BOUNDS, 'multipleOf'],
  string: ['minLength', 'maxLength', 'pattern'],
  array: ['items', 'prefixItems', 'contains', 'minContains', 'maxContains', 'minItems', 'maxItems', 'uniqueItems'],
  object: [
    ...['properties', 'patternProperties', 'additionalProperties', 'propertyNames', 'minProperties', 'maxProperties'],
    ...['required', 'dependentRequired', 'dependentSchemas'],
  ],
}
const CONSTRAINTS = new Set([
  ...['type', 'enum', 'const', '$ref', ...SAME_VALUE_KEYWORDS],
  ...Object.values(KEYWORDS_BY_TYPE).flat(),
])
const ANNOTATIONS = new Set([
  ...['$schema', '$comment', '$defs', 'definitions', 'title', 'description', 'errorMessage'],
  ...['default', 'examples', 'deprecated', 'readOnly', 'writeOnly'],
])

export function invalidSchema(cause: string): Problem {
  return new Problem('invalid_input', `An argument rule's schema cannot be used: ${cause}.`)
}

/** The scalars that a subschema's `enum` and `const` list. */
export function listedValues(schema: Source): unknown[] {
  return [...((schema.enum as unknown[] | undefined) ?? []), ...('const' in schema ? [schema.const] : [])]
}

/** Reads a schema that has passed the JSON Schema meta-schema. */
export function readSchema(root: Source): Subschema {
  let count = 0

  function read(source: unknown, place: Place): Subschema {
    if (++count > MAX_SUBSCHEMAS) throw invalidSchema(`it has more than ${MAX_SUBSCHEMAS} subschemas`)
    const subject = place.path === '' ? 'the arguments' : `the argument ${JSON.stringify(place.path)}`
    if (source === true) return { subject }
    if (source === false) return { subject, not: { subject }, errorMessage: 'must be left out' }

    const keywords = source as Source
    checkKeywords(keywords)
    const { errorMessage = place.errorMessage } = keywords as Partial<Subschema>
    const schema: Subschema = { subject, ...(errorMessage && { errorMessage }) }
    const here = { ...place, errorMessage }
    for (const [keyword, value] of Object.entries(keywords)) {
      if (CONSTRAINTS.has(keyword) && keyword !== '$ref') schema[keyword] = readKeyword(keyword, value, here)
    }
    if (typeof keywords.$ref === 'string') {
      schema.allOf = [...((schema.allOf as Subschema[] | undefined) ?? []), follow(keywords.$ref, here)]
    }
    if (!place.isCondition) addImpliedKeywords(schema, keywords)
    return moveProtoProperty(schema)
  }

  function readKeyword(keyword: string, value: unknown, place: Place): unknown {
    const at = (step: string): Place => ({ ...place, path: `${place.path}${step}`.replace(/^\./, '') })
    const readEach = (placeOf: (name: string) => Place): Record<string, Subschema> =>
      Object.fromEntries(Object.entries(value as Source).map(([name, source]) => [name, read(source, placeOf(name))]))

    switch (keyword) {
      case 'properties':
        return readEach((name) => at(`.${name}`))
      case 'patternProperties':
        // ajv passes over a pattern that is spelt __proto__.
        if (Object.hasOwn(value as Source, '__proto__'))
          throw invalidSchema('write the pattern __proto__ as (__proto__)')
        return readEach((pattern) => at(`./${pattern}/`))
      case 'dependentSchemas':
        return readEach(() => place)
      case 'additionalProperties':
        return read(value, at('.(any other)'))
      case 'propertyNames':
        return read(value, at('.(any name)'))
      case 'items':
      case 'contains':
        return read(value, at('[]'))
      case 'prefixItems':
        return (value as unknown[]).map((source, index) => read(source, at(`[${index}]`)))
      case 'allOf':
      case 'anyOf':
      case 'oneOf':
        return (value as unknown[]).map((source) => read(source, place))
      case 'then':
      case 'else':
        return read(value, place)
      case 'not':
      case 'if':
        return read(value, { ...place, isCondition: true })
      default:
        return value
    }
  }

  /** Recursion is refused because it would let a caller make validation take exponential time. */
  function follow(reference: string, place: Place): Subschema {
    const [, section = '', name = ''] = /^#\/(\$defs|definitions)\/([^/]+)$/.exec(reference) ?? []
    const definitions = (root[section] ?? {}) as Source
    if (!Object.hasOwn(definitions, name)) {
      throw invalidSchema(`the $ref ${JSON.stringify(reference)} is not of the form #/$defs/NAME, or names nothing`)
    }
    if (place.references.includes(reference)) throw invalidSchema(`the $ref ${JSON.stringify(reference)} is recursive`)
    return read(definitions[name], { ...place, references: [...place.references, reference] })
  }

  return read(root, { path: '', isCondition: false, references: [] })
}

function checkKeywords(source: Source): void {
  const unknown = Object.keys(source).find((keyword) => !CONSTRAINTS.has(keyword) && !ANNOTATIONS.has(keyword))
  if (unknown !== undefined) throw invalidSchema(`the keyword ${JSON.stringify(unknown)} is misspelt or not supported`)
  if (listedValues(source).some((value) => typeof value === 'object' && value !== null)) {
    throw invalidSchema('enum and const cannot hold an object or an array; describe it with properties or items')
  }
  const numbers = [...listedValues(source), ...KEYWORDS_BY_TYPE.number.map((keyword) => source[keyword])]
  if (numbers.some((value) => typeof value === 'number' && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER))) {
    throw invalidSchema(`a number beyond ±${Number.MAX_SAFE_INTEGER} may have been rounded when the rule was read`)
  }
}

/** In plain JSON Schema, `maximum` passes a string and `properties` passes an absent one. A rule means neither. */
function addImpliedKeywords(schema: Subschema, source: Source): void {
  const types = Object.entries(KEYWORDS_BY_TYPE).filter(([, keywords]) => keywords.some((keyword) => keyword in source))
  if (types.length > 0) schema.type ??= types.map(([type]) => type)
  if (!source.properties) return
  schema.required ??= Object.entries(source.properties)
    .filter(([, property]) => Object.keys(property).some((keyword) => CONSTRAINTS.has(keyword)))
    .map(([name]) => name)
}

/** ajv passes over a property named __proto__, but honours a pattern that matches only that name. */
function moveProtoProperty(schema: Subschema): Subschema {
  const proto = Object.entries(schema.properties ?? {}).find(([name]) => name === '__proto__')
  if (!proto) return schema
  return { ...schema, patternProperties: { ...schema.patternProperties, '^(?:__proto__)$': proto[1] } }
}
