import { isAlias, isNode, LineCounter, type Node, parseAllDocuments, visit } from 'yaml'
import type { Finding } from './agentfile.ts'
import { Field } from './field.ts'

/** The top of the file, or nothing if it is not YAML that can be read with certainty. */
export function openDocument(text: string, findings: Finding[]): Field | undefined {
  const lineCounter = new LineCounter()
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line || 1
  const fail = (offset: number, message: string): undefined => {
    findings.push({ severity: 'error', line: lineAt(offset), message })
  }
  const pastedSpace = text.search(/^[ \t-]*(\w+: *)?\u00a0/m)
  if (pastedSpace >= 0) {
    const line = text.slice(0, pastedSpace).split('\n').length
    findings.push({ severity: 'error', line, message: 'This line has a no-break space; type an ordinary one.' })
    return undefined
  }
  // Repeated keys are left to `Field`, which names them.
  const [document, ...others] = parseAllDocuments(text, { lineCounter, prettyErrors: false, uniqueKeys: false })
  if (!document) return fail(0, 'The file is empty; an Agentfile needs at least "mcp:".')
  for (const { range, contents, errors } of others) {
    const isBlank = errors.length === 0 && contents?.range[0] === contents?.range[1]
    if (!isBlank) fail(range[0], 'A second YAML document starts here; an Agentfile is one document.')
  }

  const faults = [...document.errors, ...document.warnings]
  // What follows a colon in the parser's message is a piece of the file, which may be a URL.
  for (const { pos, message } of faults) fail(pos[0], `This is not valid YAML: ${message.replace(/: .*/s, '')}.`)
  if (faults.length > 0) return undefined

  const anchors = new Map<string, Node>()
  const targets = new Map<Node, Node | undefined>()
  visit(document, (_, node) => {
    if (isAlias(node)) {
      targets.set(node, anchors.get(node.source))
      if (!anchors.has(node.source)) fail(node.range?.[0] ?? 0, 'A value that starts with * must be quoted.')
    } else if (isNode(node) && node.anchor) anchors.set(node.anchor, node)
  })
  const root = new Field({ findings, lineAt, resolve: (alias) => targets.get(alias) }, '', 1, document.contents)
  return root.isEmpty ? fail(0, 'The file is empty; an Agentfile needs at least "mcp:".') : root
}
