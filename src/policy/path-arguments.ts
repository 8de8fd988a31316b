/** Finds the arguments that hold paths, for `paths_under`. */
import { foldCase } from '../wire/fold-case.ts'
import type { JsonNode } from '../wire/json.ts'
import { after, TOKEN_SIZE } from '../wire/json-tape.ts'

export interface JsonSchema {
  type?: unknown
  format?: unknown
  description?: unknown
  properties?: Record<string, JsonSchema | null>
  items?: JsonSchema
  anyOf?: unknown
  oneOf?: unknown
  allOf?: unknown
  $defs?: object
  definitions?: object
}

const MAX_SCHEMA_DEPTH = 8
/** As many as an argument rule examines. */
const MAX_VALUES = 200_000

/** The words of a name in any style, each followed by a space. */
const wordsOf = (name: string): string =>
  `${foldCase(name.replace(/([a-z\d])([A-Z])/g, '$1 $2')).replace(/[^a-z]+/g, ' ')} `.replace(/ +$/, ' ')

const PATH_NAME =
  /(^| )((file|dir|folder)? ?(path|name(?<=(file|dir) ?name))s?|files?|(work)?dirs?|director(y|ies)|folders?|cwd) $/
const OTHER_PATH = /(^| )(json|x|url|api|query|key|field|object|import) paths? $/
/** These hold paths only in a tool that is about files. */
const PLACE_NAME = /^(sources?|src|destination|dest|dst|target|from|to|root|location) $/
const ABOUT_FILES = /\b(files?|director(y|ies)|folders?)\b/i
const PATH_DESCRIPTION = /^\W*(\w+\W+){0,3}(paths?|director(y|ies)|folders?)\b/i
const TEXT_NAME = /(^| )(patterns?|globs?|query|regex|contents?|text|ids?|urls?|mode|name|type) $/
const PATH_FORMAT = /^((file|directory)-?)?path$/
const LOOKS_LIKE_PATH = /^\s*([\\/~]|\.\.?([\\/]|$)|[a-z]:[\\/])|[\\/]\.\./i
const FILE_URI = /^\s*file:/i

const isPathName = (words: string): boolean => PATH_NAME.test(words) && !OTHER_PATH.test(words)

/** The names of the arguments that a tool's schema marks as paths, by name, format or description. */
export function declaredPaths(tool: string, description: unknown, root: JsonSchema | null | undefined): string[] {
  const isAboutFiles = ABOUT_FILES.test(`${wordsOf(tool)}${typeof description === 'string' ? description : ''}`)

  function isPath(name: string, schema: JsonSchema | null): boolean {
    const { type, format } = (schema?.type === 'array' && schema.items) || schema || {}
    if (type === 'boolean' || type === 'number' || type === 'integer' || type === 'object') return false
    const words = wordsOf(name)
    if (isPathName(words) || (isAboutFiles && PLACE_NAME.test(words))) return true
    if (typeof format === 'string' && PATH_FORMAT.test(format)) return true
    const said = typeof schema?.description === 'string' ? schema.description.slice(0, 100) : ''
    return PATH_DESCRIPTION.test(said) && !TEXT_NAME.test(words) && !OTHER_PATH.test(words)
  }

  function within(schema: JsonSchema | null | undefined, depth: number): string[] {
    if (!schema || depth > MAX_SCHEMA_DEPTH) return []
    const properties = Object.entries(schema.properties ?? {})
    const definitions = Object.values(schema.$defs ?? schema.definitions ?? {})
    const inner = [properties.map(([, property]) => property), schema.items, schema.anyOf, schema.oneOf, schema.allOf]
    return [
      ...properties.flatMap(([name, property]) => (isPath(name, property) ? name : [])),
      ...[...inner.flat(), ...definitions].flatMap((part) => within(part, depth + 1)),
    ]
  }

  return within(root, 0)
}

type PathTest = (value: JsonNode) => boolean

const ANY_VALUE: PathTest = () => true
const ANY_STRING: PathTest = ({ type }) => type === 'string'

/**
 * The JSON of what a call sends as paths, at any depth: under a declared name, or one that says so itself. Undefined if
 * there are too many values to look through.
 */
export function sentPaths(args: JsonNode | undefined, declared: string[]): string[] | undefined {
  if (args && after(args.tape, args.token) - args.token > MAX_VALUES * TOKEN_SIZE) return undefined
  const names = new Set(declared.map(foldCase))
  const found: string[] = []
  const tests = new Map<string, PathTest>()

  function visit(node: JsonNode, isPath: PathTest): void {
    if (node.type === 'array') for (const item of node.items()) visit(item, isPath)
    else if (node.type !== 'object' && node.type !== 'null' && isPath(node)) found.push(node.text())
    for (const [name, member] of node.entries()) {
      // As in `files: {"/etc/hosts": "…"}`, where the value is no path, whatever the name ends in.
      const isNamedByPath = (isPath === ANY_VALUE || isPath === ANY_STRING) && LOOKS_LIKE_PATH.test(name)
      if (isNamedByPath) found.push(JSON.stringify(name))
      visit(member, isNamedByPath ? () => false : cachedTestFor(name))
    }
  }

  function cachedTestFor(name: string): PathTest {
    if (!tests.has(name)) tests.set(name, testFor(name))
    return tests.get(name) as PathTest
  }

  function testFor(name: string): PathTest {
    if (names.has(foldCase(name))) return ANY_VALUE
    const words = wordsOf(name)
    if (isPathName(words)) return ANY_STRING
    const looks = PLACE_NAME.test(words) ? LOOKS_LIKE_PATH : /(^| )ur[il]s? $/.test(words) ? FILE_URI : undefined
    return (value) => looks?.test(value.string() ?? '') ?? false
  }

  if (args) visit(args, () => false)
  return found
}
