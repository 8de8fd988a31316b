import fc from 'fast-check'
import { boundSchema, underFolderSchema } from '../../src/policy/argument-shorthands.ts'

const defined = (name: string, names: string[], annotations?: object) => ({
  name,
  annotations,
  inputSchema: { type: 'object', properties: Object.fromEntries(names.map((argument) => [argument, {}])) },
})

export const DEFINITIONS = [
  defined('read_file', ['path'], { readOnlyHint: true, openWorldHint: false }),
  defined('read_many', ['paths'], { readOnlyHint: true, openWorldHint: false }),
  defined('write_file', ['path', 'content', 'size'], { openWorldHint: false }),
  defined('move_file', ['source', 'destination'], { destructiveHint: false, openWorldHint: false }),
  defined('fetch', ['url'], { readOnlyHint: true }),
  defined('plain', []),
]

const NAMES = DEFINITIONS.map(({ name }) => name)
const ENTRIES = [
  ...NAMES,
  '*',
  'read_*',
  '*_file',
  'demo/*',
  'demo/fetch',
  'other/*',
  '@read-only',
  '@destructive',
  '@open-world',
]
const entries = (maxLength: number) => fc.uniqueArray(fc.constantFrom(...ENTRIES), { maxLength })
const ARGUMENT_RULES = ['deny', 'approve'].flatMap((otherwise) => [
  { tool: '*', when_argument: 'path', schema: underFolderSchema('path', '/a', '/b'), otherwise },
  { tool: 'write_file', schema: boundSchema('size', { max: 5 }), otherwise },
])
const sometimes = (value) => fc.constantFrom(undefined, undefined, undefined, value)

export const anyTool = fc.constantFrom(...NAMES, 'unlisted', 'Fetch')
export const anyArguments = fc.record(
  { path: fc.constantFrom('/a/x', '/b', '/etc'), size: fc.nat(9), source: fc.constantFrom('/a', '/etc') },
  { requiredKeys: [], noNullPrototype: true },
)
export const anyRules = fc.record(
  {
    allowed_tools: fc.option(entries(5), { freq: 2 }),
    denied_tools: entries(1),
    require_approval_for: entries(1),
    argument_rules: fc.subarray(ARGUMENT_RULES, { maxLength: 1 }),
    paths_under: sometimes(['/a']),
  },
  { noNullPrototype: true },
)
