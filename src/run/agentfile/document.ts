import { type Document, isAlias, isMap, isNode, isSeq, LineCounter, parseAllDocuments, visit } from 'yaml'
import type { Finding } from './agentfile.ts'

export type Path = readonly PropertyKey[]

export interface YamlFile {
  /** Each number and boolean is the text that was written: `1.10` stays "1.10". */
  data: unknown
  lineOf(path: Path): number
}

const EMPTY = 'The file is empty.'
// Repeated keys are looked for below, where they can be named.
const OPTIONS = {
  schema: 'core',
  resolveKnownTags: false,
  uniqueKeys: false,
  prettyErrors: false,
  logLevel: 'error',
} as const

/** The file's content, or nothing if it is not YAML that can be read with certainty. */
export function readYaml(text: string, findings: Finding[]): YamlFile | undefined {
  const lineCounter = new LineCounter()
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line || 1
  const fail = (offset: number, message: string): undefined => {
    findings.push({ severity: 'error', line: lineAt(offset), message })
  }
  const [document, ...others] = parseAllDocuments(text, { ...OPTIONS, lineCounter })
  const pastedSpace = text.search(/^[ \t-]*(\w+: *)?\u00a0/m)
  if (pastedSpace >= 0) return fail(pastedSpace, 'This line has a no-break space; type an ordinary one.')
  if (!document) return fail(0, EMPTY)
  for (const { range, contents, errors } of others) {
    const isBlank = errors.length === 0 && contents?.range[0] === contents?.range[1]
    if (!isBlank) fail(range[0], 'A second YAML document starts here; the file must be one document.')
  }
  // What follows a colon in the parser's message is a piece of the file, which may be a URL.
  for (const { pos, message } of [...document.errors, ...document.warnings]) {
    fail(pos[0], `This is not valid YAML: ${message.replace(/: .*/s, '')}.`)
  }
  if (findings.length > 0) return undefined

  const anchors = new Set<string | undefined>()
  visit(document, {
    Alias: (_, { source, range }) =>
      anchors.has(source) ? undefined : fail(offsetOf({ range }), 'A value that starts with * must be quoted.'),
    Scalar(_, scalar) {
      anchors.add(scalar.anchor)
      if (scalar.value !== null) scalar.value = scalar.source
    },
    Seq: (_, { anchor }) => void anchors.add(anchor),
    Map(_, { anchor, items }) {
      anchors.add(anchor)
      const seen = new Set<string>()
      for (const { key } of items) {
        if (seen.has(String(key))) fail(offsetOf(key), `${shownKey(String(key))} is given twice.`)
        seen.add(String(key))
      }
    },
  })
  if (findings.length > 0) return undefined
  try {
    const data = document.toJS({ maxAliasCount: 1000 })
    return data === null ? fail(0, EMPTY) : { data, lineOf: (path) => lineAt(findOffset(document, path)) }
  } catch {
    return fail(0, 'The file repeats too much through aliases.')
  }
}

/** A line that lost its key may have left a URL in its place. */
export const shownKey = (key: string): string => (/^[^/@]{0,64}$/.test(key) ? key : '…')

export function fieldName(path: Path): string {
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${shownKey(String(step))}`))
  return steps.join('').slice(1) || 'The file'
}

const offsetOf = (node: unknown): number => (node as { range?: number[] } | null)?.range?.[0] ?? 0

/** Where the path's key or item is written, or else the nearest one above it. */
function findOffset(document: Document, path: Path): number {
  let node: unknown = document.contents
  let offset = 0
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document)
    const pair = isMap(node) ? node.items.find(({ key }) => String(key) === step) : undefined
    node = isSeq(node) ? node.items[step as number] : pair?.value
    const written = pair?.key ?? node
    if (isNode(written)) offset = offsetOf(written)
  }
  return offset
}
