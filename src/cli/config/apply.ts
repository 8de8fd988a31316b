import { isDeepStrictEqual } from 'node:util'
import { type ChangingAdmin, change } from '../../admin/change.ts'
import type { Admin } from '../../admin/operation.ts'
import type { Fields } from './fields.ts'
import type { ConfigFile } from './file.ts'
import { at, removalsFor, type Step, stepsFor } from './steps.ts'
import { type SetUp, type Stored, storedSetUp } from './stored.ts'

export interface ConfigChange {
  action: Step['action']
  section: string
  name: string
  /** For a change: the fields that differ. A secret shows as `[sealed]`. */
  fields: { field: string; from: unknown; to: unknown }[]
}

export interface Applied {
  changes: ConfigChange[]
  /** The new keys, which are shown only here. */
  keys: { name: string; key: string }[]
  warnings: string[]
}

export interface ApplyOptions {
  prune?: boolean
  onProgress?(fraction: number): void
}

const LOCK_MS = 120_000

function differences(before: Stored | undefined, after: Stored | undefined): ConfigChange['fields'] {
  const between = (from: Fields = {}, to: Fields = {}, show: (value: unknown) => unknown): ConfigChange['fields'] =>
    Object.keys({ ...from, ...to })
      .filter((field) => !isDeepStrictEqual(from[field], to[field]))
      .map((field) => ({ field, from: show(from[field]) ?? null, to: show(to[field]) ?? null }))
  return [
    ...between(before?.fields, after?.fields, (value) => value),
    ...between(before?.secrets, after?.secrets, (value) => (value === undefined ? null : '[sealed]')),
  ]
}

async function perform(
  admin: Admin,
  file: ConfigFile,
  steps: Step[],
  onProgress?: ApplyOptions['onProgress'],
): Promise<Omit<Applied, 'changes'>> {
  const done: Omit<Applied, 'changes'> = { keys: [], warnings: [] }
  for (const [index, step] of steps.entries()) {
    const { action, section, title, name, input } = step
    const id = step.current?.view.id as string
    const saved = (await at(file, step, () => {
      if (action === 'remove') return section.remove(admin, { id })
      return action === 'add'
        ? section.create(admin, { ...input, name } as never)
        : section.edit(admin, { ...input, id } as never)
    })) as { key?: string; warnings?: string[] }
    if (saved.key) done.keys.push({ name, key: saved.key })
    done.warnings.push(...(saved.warnings ?? []).map((warning) => `${title}.${name}: ${warning}`))
    onProgress?.(index / steps.length)
  }
  return done
}

/** Removing a server, a mandate or a person also takes from the keys that name it. */
function refuseCollateral(file: ConfigFile, steps: Step[], before: SetUp, after: SetUp): void {
  const stepped = new Set(steps.map(({ title, name }) => `${title}.${name}`))
  const removed = (title: string, name: unknown): boolean =>
    steps.some((step) => step.action === 'remove' && step.title === title && step.name === name)
  for (const [title, entries] of Object.entries(file.entries)) {
    for (const [name, fields] of entries) {
      const now = after[title]?.get(name)
      const hasLost = !stepped.has(`${title}.${name}`) && differences(before[title]?.get(name), now).length > 0
      if (now && !hasLost && !(fields.mandate && removed('mandates', fields.mandate))) continue
      throw file.fault(
        [title, name],
        `${title}.${name} names something that the file lacks, and that --prune would remove.`,
      )
    }
  }
}

class Rehearsed extends Error {}

/** The set-up as it would be after these steps. They are really taken, and then rolled back. */
async function rehearse(admin: Admin, file: ConfigFile, steps: Step[]): Promise<SetUp> {
  let after: SetUp = {}
  await change(admin, async (changing: ChangingAdmin) => {
    await perform(changing, file, steps)
    after = await storedSetUp(changing)
    throw new Rehearsed()
  }).catch((error) => {
    if (!(error instanceof Rehearsed)) throw error
  })
  return after
}

/**
 * The steps that change something. One setting can be written in many ways, so only the operations can tell.
 * With `isThorough` they also check a file that has only additions.
 */
async function plan(
  admin: Admin,
  file: ConfigFile,
  before: SetUp,
  { prune, isThorough }: { prune: boolean; isThorough?: boolean },
): Promise<[Step, ConfigChange][]> {
  const steps = await stepsFor(file, before, prune)
  const needsRehearsal = steps.some(({ action }) => isThorough || action !== 'add')
  const after = needsRehearsal ? await rehearse(admin, file, steps) : before
  if (steps.some(({ action }) => action === 'remove')) refuseCollateral(file, steps, before, after)
  return steps.flatMap((step): [Step, ConfigChange][] => {
    const { action, title, name, current } = step
    const fields = action === 'change' ? differences(current, after[title]?.get(name)) : []
    return action === 'change' && fields.length === 0 ? [] : [[step, { action, section: title, name, fields }]]
  })
}

/** What the file lacks is a difference too, whether or not it is to be removed. */
export async function diffConfig(admin: Admin, file: ConfigFile, prune: boolean): Promise<ConfigChange[]> {
  const before = await storedSetUp(admin)
  const planned = await plan(admin, file, before, { prune, isThorough: true })
  const lacking = prune ? [] : removalsFor(file, before)
  return [
    ...planned.map(([, change]) => change),
    ...lacking.map(({ action, title, name }) => ({ action, section: title, name, fields: [] })),
  ]
}

/** All in one change, with each operation's own signed record. No server is dialled. */
export function applyConfig(
  admin: Admin,
  file: ConfigFile,
  { prune = false, onProgress }: ApplyOptions,
): Promise<Applied> {
  // Nodes that start together all apply the file.
  return admin.store.locks.hold('config', LOCK_MS, async () => {
    const planned = await plan(admin, file, await storedSetUp(admin), { prune })
    if (planned.length === 0) return { changes: [], keys: [], warnings: [] }
    const steps = planned.map(([step]) => step)
    const checks = steps.map((step) =>
      at(file, step, async () => step.section.check?.(admin, step.input, step.current?.view)),
    )
    for (const outcome of await Promise.allSettled(checks)) if (outcome.status === 'rejected') throw outcome.reason
    const done = await change(admin, (changing) => perform(changing, file, steps, onProgress))
    const dropsSecrets = steps.some(({ title, action }) => title === 'servers' && action !== 'add')
    const unscrubbed = dropsSecrets ? await admin.store.scrub() : undefined
    return { changes: planned.map(([, change]) => change), ...done, warnings: done.warnings.concat(unscrubbed ?? []) }
  })
}
