/** The set-up as the store has it, in the fields of the config file. */
import { Document, isMap, isScalar, type Pair, type Scalar, visit } from 'yaml'
import type { Admin } from '../../admin/operation.ts'
import { type Fields, savedFields } from './fields.ts'
import type { Named } from './section.ts'
import { SECTIONS } from './sections.ts'

export interface Stored {
  view: Named
  fields: Fields
  secrets: Fields
}

/** By section, and then by name. */
export type SetUp = Record<string, Map<string, Stored>>

export async function storedSetUp(admin: Admin): Promise<SetUp> {
  const setUp: SetUp = {}
  for (const [title, { list, flags, applies, secrets }] of Object.entries(SECTIONS)) {
    const stored = (await list(admin)).map((view): [string, Stored] => {
      const fields = Object.entries(savedFields(flags, view)).filter(([flag]) => applies?.(flag, view) ?? true)
      return [view.name, { view, fields: Object.fromEntries(fields), secrets: secrets?.(view) ?? {} }]
    })
    setUp[title] = new Map(stored)
  }
  return setUp
}

/** Sorted by name, so that two exports of one set-up are the same text. */
export function exportedContent(setUp: SetUp): Record<string, Record<string, Fields>> {
  const byName = (entries: Map<string, Stored>): Record<string, Fields> =>
    Object.fromEntries([...entries].sort(([a], [b]) => (a < b ? -1 : 1)).map(([name, { fields }]) => [name, fields]))
  const used = Object.entries(setUp).filter(([title, entries]) => entries.size > 0 || title === 'servers')
  return Object.fromEntries(used.map(([title, entries]) => [title, byName(entries)]))
}

export function exportedYaml(setUp: SetUp): string {
  const document = new Document(exportedContent(setUp), { aliasDuplicateObjects: false })
  visit(document, { Seq: (_, list) => void Object.assign(list, { flow: true }) })
  for (const [title, entries] of Object.entries(setUp)) {
    const written = document.get(title)
    for (const { key } of isMap(written) ? (written.items as Pair<Scalar<string>>[]) : []) {
      const sealed = Object.keys((isScalar(key) && entries.get(key.value)?.secrets) || {})
      if (sealed.length > 0) key.commentBefore = ` Sealed in the store, and not in this file: ${sealed.join(', ')}`
    }
  }
  return document.toString({ lineWidth: 0, flowCollectionPadding: false }).trimEnd()
}
