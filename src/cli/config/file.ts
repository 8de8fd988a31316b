import { dirname, resolve } from 'node:path'
import { nearestName } from '../../nearest-name.ts'
import { Problem } from '../../problem.ts'
import { decoderFor } from '../../receipts/verify/input.ts'
import type { Finding } from '../../run/agentfile/agentfile.ts'
import { readYaml, shownKey } from '../../run/agentfile/document.ts'
import { readInputFile } from '../flags/input-file.ts'
import { type Fields, isMapping } from './fields.ts'
import { SECTIONS } from './sections.ts'

export interface ConfigFile {
  /** Where its relative paths start. */
  folder: string
  /** By section, and then by name. */
  entries: Record<string, Map<string, Fields>>
  /** An error that starts with the file and the line of this section, name or field. */
  fault(path: string[], message: string): Problem
}

export function readConfigFile(file: string): ConfigFile {
  const bytes = readInputFile(file)
  const text = decoderFor(bytes).decode(bytes).replace(/\r\n?/g, '\n')
  const faultAt = (line: number, message: string): Problem =>
    new Problem('invalid_input', `${file}:${line}: ${message}`)
  const damage = text.search(/[\0\ufffd]/)
  if (damage >= 0)
    throw faultAt(text.slice(0, damage).split('\n').length, 'This is not UTF-8 text; save the file as UTF-8.')
  const findings: Finding[] = []
  const yaml = readYaml(text, findings)
  if (!yaml) throw faultAt(findings[0]?.line ?? 1, findings[0]?.message ?? '')
  const fault: ConfigFile['fault'] = (path, message) => faultAt(yaml.lineOf(path), message)

  function mappingAt(path: string[], value: unknown, holding: string): [string, unknown][] {
    if (value === null || isMapping(value)) return Object.entries(value ?? {})
    throw fault(path, `${path.map(shownKey).join('.') || 'The file'} must be a mapping of ${holding}.`)
  }

  const titles = Object.keys(SECTIONS)
  const entries: ConfigFile['entries'] = Object.fromEntries(titles.map((title) => [title, new Map()]))
  for (const [title, named] of mappingAt([], yaml.data, titles.join(', '))) {
    if (title === '$schema') continue
    if (!titles.includes(title)) {
      const meant = nearestName(title, titles)
      throw fault(
        [title],
        `There is no section "${shownKey(title)}" (${meant ? `did you mean ${meant}?` : `use ${titles.join(', ')}`}).`,
      )
    }
    for (const [name, fields] of mappingAt([title], named, 'names to their fields')) {
      entries[title]?.set(name, Object.fromEntries(mappingAt([title, name], fields, 'fields')))
    }
  }
  return { folder: dirname(resolve(file)), entries, fault }
}
