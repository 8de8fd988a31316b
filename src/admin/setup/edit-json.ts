import { applyEdits, createScanner, findNodeAtLocation, modify, type Node, parseTree } from 'jsonc-parser'

/** Takes a range out, and its line too if nothing else stands there. */
function cut(text: string, start: number, end: number): string {
  const [before, after] = [text.slice(0, start), text.slice(end)]
  const indent = before.slice(before.lastIndexOf('\n') + 1)
  const [rest] = /^[ \t]*\r?\n/.exec(after) ?? []
  return rest && indent.trim() === ''
    ? before.slice(0, start - indent.length) + after.slice(rest.length)
    : before + after
}

function commaAfter(text: string, node: Node | undefined): number | undefined {
  if (!node) return undefined
  const scanner = createScanner(text, true)
  scanner.setPosition(node.offset + node.length)
  scanner.scan()
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined
}

/** jsonc-parser's own removal takes the comments before a member with it, those of its neighbour too. */
export function withoutMember(text: string, path: string[]): string {
  const tree = parseTree(text, [], { allowTrailingComma: true })
  const member = tree && findNodeAtLocation(tree, path)?.parent
  if (!member) return text
  const siblings = member.parent?.children ?? []
  const [start, end] = [member.offset, member.offset + member.length]
  const following = commaAfter(text, member)
  const preceding = following === undefined ? commaAfter(text, siblings[siblings.indexOf(member) - 1]) : undefined
  let edited = cut(following === undefined ? text : cut(text, following, following + 1), start, end)
  if (preceding !== undefined) edited = cut(edited, preceding, preceding + 1)
  // A name may stand twice.
  return withoutMember(edited, path)
}

export function withMember(text: string, path: string[], value: unknown): string {
  const [, indent = '  '] = /^([ \t]+)"/m.exec(text) ?? []
  const formattingOptions = { insertSpaces: indent[0] === ' ', tabSize: indent[0] === ' ' ? indent.length : 4 }
  return applyEdits(text, modify(text, path, value, { formattingOptions, getInsertionIndex: () => 0 }))
}
