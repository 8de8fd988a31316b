import { join } from 'node:path'
import { API, ObjectFlags, SymbolFlags, TypeFlags } from 'typescript/sync'
import { ROOT } from './paths.js'

const SOURCE = join(ROOT, 'src/http/answers.ts')
const PLAIN = [
  [TypeFlags.Any | TypeFlags.Unknown, {}],
  [TypeFlags.String | TypeFlags.TemplateLiteral, { type: 'string' }],
  [TypeFlags.Number, { type: 'number' }],
  [TypeFlags.Boolean, { type: 'boolean' }],
  [TypeFlags.Null, { type: 'null' }],
  [TypeFlags.NonPrimitive, { type: 'object' }],
]

/** Makes JSON Schemas of types. An interface becomes a named schema in `components`. */
function converter(checker) {
  const components = {}
  const names = new Map()

  function union(types) {
    const members = types.filter((type) => !(type.flags & TypeFlags.Undefined)).map(schemaOf)
    const values = members.flatMap((member) => member.enum ?? [])
    const isBoolean = values.includes(true) && values.includes(false)
    const listed = values.filter((value) => !isBoolean || typeof value !== 'boolean')
    const anyOf = [
      ...members.filter((member) => !member.enum),
      ...(isBoolean ? [{ type: 'boolean' }] : []),
      ...(listed.length > 0 ? [{ enum: listed }] : []),
    ]
    return anyOf.length === 1 ? anyOf[0] : { anyOf }
  }

  function object(type) {
    if (type.getCallSignatures().length > 0)
      throw new Error('An answer of the API holds a function, which is not JSON.')
    const schema = { type: 'object', properties: {}, required: [] }
    for (const property of type.getProperties()) {
      const value = checker.getTypeOfSymbol(property)
      if (value.flags & (TypeFlags.Undefined | TypeFlags.Never)) continue
      const description = checker.getDocumentationCommentOfSymbol(property)
      const mayBeAbsent = value.isUnionType() && value.getTypes().some(({ flags }) => flags & TypeFlags.Undefined)
      schema.properties[property.name] = { ...schemaOf(value), ...(description && { description }) }
      if (!mayBeAbsent && !(property.flags & SymbolFlags.Optional)) schema.required.push(property.name)
    }
    const rest = type.getStringIndexType()
    return rest ? { ...schema, additionalProperties: schemaOf(rest) } : schema
  }

  function named(type) {
    if (!names.has(type.id)) {
      let { name } = type.getSymbol()
      while (name in components) name += '_'
      names.set(type.id, name)
      // Taken first, as the type may refer to itself.
      components[name] = {}
      components[name] = object(type)
    }
    return { $ref: `#/components/schemas/${names.get(type.id)}` }
  }

  function schemaOf(type) {
    const plain = PLAIN.find(([flags]) => type.flags & flags)
    if (plain) return plain[1]
    if (type.isLiteralType()) return { enum: [type.value] }
    if (type.isUnionType()) return union(type.getTypes())
    if (checker.isArrayType(type) || type.isTupleType()) {
      const items = checker.getTypeArguments(type).filter(({ flags }) => !(flags & TypeFlags.Never))
      return { type: 'array', ...(items.length > 0 && { items: union(items) }) }
    }
    if (type.isObjectType() && type.objectFlags & ObjectFlags.Interface) return named(type)
    if (type.isObjectType() || type.isIntersectionType()) return object(type)
    throw new Error(`An answer of the API holds ${checker.typeToString(type)}, which is not JSON.`)
  }
  return { components, schemaOf }
}

/** Builds the `ANSWER_SCHEMAS` constant from the types that the operations return, so that no shape is written twice. */
export function buildAnswerSchemas() {
  const api = new API({ cwd: ROOT })
  try {
    const [{ checker, program }] = api.createSnapshot({ openProjects: [join(ROOT, 'tsconfig.json')] }).getProjects()
    const answers = checker.getTypeAtLocation(program.getSourceFile(SOURCE).statements.at(-1).name)
    const { components, schemaOf } = converter(checker)
    return { ANSWER_SCHEMAS: JSON.stringify({ routes: schemaOf(answers).properties, components }) }
  } finally {
    api.close()
  }
}
