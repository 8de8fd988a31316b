import { TomlDocument } from '@decimalturn/toml-patch'
import { tomlTable } from '../import/snippets.ts'

interface Block {
  type: string
  loc: { start: { line: number }; end: { line: number } }
  key?: { value?: string[]; item?: { value: string[] } }
  items?: Block[]
}

/** Drops the lines of a table, of those below it, and of the pairs that belong to it. Comments around them stay. */
export function withoutTable(text: string, path: string[]): string {
  const dropped = new Set<number>()
  function visit(block: Block, parent: string[]): void {
    const own = [...parent, ...(block.key?.item?.value ?? block.key?.value ?? [])]
    if (!block.key || !path.every((name, index) => own[index] === name)) {
      for (const item of block.items ?? []) visit(item, own)
      return
    }
    const last = block.items?.findLast(({ type }) => type !== 'Comment')
    const end = block.items ? (last?.loc.end.line ?? block.loc.start.line) : block.loc.end.line
    for (let line = block.loc.start.line; line <= end; line++) dropped.add(line)
  }
  for (const block of new TomlDocument(text).cst) visit(block as Block, [])
  const lines = text.split(/(?<=\n)/)
  const followsDropped = (index: number): boolean => dropped.has(index) && lines[index]?.trim() === ''
  return lines.filter((_, index) => !dropped.has(index + 1) && !followsDropped(index)).join('')
}

export function withTable(text: string, path: string[], table: unknown): string {
  const newline = text.includes('\r\n') ? '\r\n' : '\n'
  const added = `${text.trim() && '\n\n'}${tomlTable(path, table as object)}\n`
  return text.trimEnd() + added.replaceAll('\n', newline)
}
