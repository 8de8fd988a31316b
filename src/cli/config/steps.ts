/** The operations that would make the store match a file. */
import { isDeepStrictEqual } from 'node:util'
import { given } from '../../admin/change.ts'
import { Problem } from '../../problem.ts'
import { shownKey } from '../../run/agentfile/document.ts'
import { UsageError } from '../frame/command.ts'
import { type Fields, flagValues, isMapping } from './fields.ts'
import type { ConfigFile } from './file.ts'
import type { Section } from './section.ts'
import { SECTIONS } from './sections.ts'
import type { SetUp, Stored } from './stored.ts'

export interface Step {
  action: 'add' | 'change' | 'remove'
  title: string
  name: string
  section: Section
  current: Stored | undefined
  /** For a change, only what is written differently. It may still come to the same. */
  input: Fields
}

type Subject = Pick<Step, 'title' | 'name' | 'section' | 'current'>

async function inputOf({ section, current }: Subject, fields: Fields, folder: string): Promise<Fields> {
  return given(
    await section.read(flagValues(section.flags, fields, folder) as never, { current: current?.view, folder }),
  )
}

/** What an edit must say to get from one input to the other. Null brings back a default. */
function difference(from: Fields, to: Fields): Fields {
  const changed = Object.keys({ ...from, ...to }).filter((name) => !isDeepStrictEqual(from[name], to[name]))
  const edited = (old: unknown, wanted: unknown): unknown => {
    if (isMapping(old)) return difference(old, isMapping(wanted) ? wanted : {})
    return wanted !== undefined ? wanted : typeof old === 'boolean' ? false : null
  }
  const edit = Object.fromEntries(changed.map((name) => [name, edited(from[name], to[name])]))
  // A command is looked for from its folder.
  return edit.command ? { ...edit, cwd: to.cwd } : edit
}

/** The field that a message is about. It names a flag, or the field of the API that a flag sets. */
async function blamedField(subject: Subject, file: ConfigFile, message: string): Promise<string | undefined> {
  const fields = file.entries[subject.title]?.get(subject.name) ?? {}
  const [, flag, field, apiField] = /^(?:--([\w-]+)|There is no field "(.*?)"|Invalid (\w+))/.exec(message) ?? []
  if (apiField === undefined || apiField in fields) return flag ?? field ?? apiField
  const whole = await inputOf(subject, fields, file.folder).catch(() => undefined)
  for (const name of Object.keys(fields)) {
    const { [name]: _, ...others } = fields
    const without = await inputOf(subject, others, file.folder).catch(() => whole)
    if (!isDeepStrictEqual(without?.[apiField], whole?.[apiField])) return name
  }
  return undefined
}

/** Runs `work` for one entry, and gives its failure the entry's place in the file. */
export async function at<T>(file: ConfigFile, subject: Subject, work: () => Promise<T>): Promise<T> {
  try {
    return await work()
  } catch (error) {
    if (!(error instanceof UsageError || (error instanceof Problem && error.code !== 'unavailable'))) throw error
    const { title, name } = subject
    const field = await blamedField(subject, file, error.message)
    const message = error.message
      .replace(/^--/, '')
      .replace(/^Invalid [\w.]+/, (words) => (field ? `Invalid ${field}` : words))
    throw file.fault(
      [title, name, ...(field ? [field] : [])],
      `${title}.${shownKey(name)}: ${message.replace(/\.$/, '')}.`,
    )
  }
}

async function stepFor(subject: Subject, fields: Fields, folder: string): Promise<Step | undefined> {
  const { current, section } = subject
  const wanted = await inputOf(subject, fields, folder)
  if (!current) return { ...subject, action: 'add', input: wanted }
  const input = difference(await inputOf(subject, current.fields, folder), wanted)
  const fixed = Object.keys(input).find((field) => section.fixed?.includes(field))
  if (fixed) throw new Problem('conflict', `Invalid ${fixed}: it is settled when the key is made, so use another name`)
  return Object.keys(input).length > 0 ? { ...subject, action: 'change', input } : undefined
}

export const removalsFor = (file: ConfigFile, setUp: SetUp): Step[] =>
  Object.entries(SECTIONS).flatMap(([title, section]) =>
    [...(setUp[title] ?? [])]
      .filter(([name]) => !file.entries[title]?.has(name))
      .map(([name, current]): Step => ({ action: 'remove', title, name, section, current, input: {} })),
  )

export async function stepsFor(file: ConfigFile, setUp: SetUp, prunes: boolean): Promise<Step[]> {
  const writes: Step[] = []
  for (const [title, section] of Object.entries(SECTIONS)) {
    for (const [name, fields] of file.entries[title] ?? []) {
      const subject = { title, name, section, current: setUp[title]?.get(name) }
      const step = await at(file, subject, () => stepFor(subject, fields, file.folder))
      if (step) writes.push(step)
    }
  }
  const removals = prunes ? removalsFor(file, setUp) : []
  // Servers go first, since their number is bounded. The rest go once nothing names them.
  const isServer = ({ title }: Step): boolean => title === 'servers'
  return [...removals.filter(isServer), ...writes, ...removals.filter((step) => !isServer(step)).reverse()]
}
