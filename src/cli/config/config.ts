import { fewAtATime } from '../../admin/few-at-a-time.ts'
import type { Admin } from '../../admin/operation.ts'
import { registeredServer } from '../../admin/servers/registered.ts'
import { tryServer } from '../../admin/servers/test.ts'
import { printable } from '../../wire/printable.ts'
import { type Command, command } from '../frame/command.ts'
import { warned } from '../rules/describe.ts'
import { note, print, table } from '../terminal/output.ts'
import { withProgress } from '../terminal/progress.ts'
import { type Applied, applyConfig, type ConfigChange, diffConfig } from './apply.ts'
import { readConfigFile } from './file.ts'
import { configSchema } from './schema.ts'
import { exportedContent, exportedYaml, storedSetUp } from './stored.ts'

const FILE = { file: { type: 'positional', description: 'The config file, in YAML or JSON' } } as const
const SIGNS = { add: '+', change: '~', remove: '-' }

function describeChanges(changes: ConfigChange[]): string {
  const shown = (value: unknown): string =>
    value === null ? '(none)' : typeof value === 'string' ? value.replace(/\n */g, '') : JSON.stringify(value)
  const lines = changes.flatMap(({ action, section, name, fields }) => [
    `${SIGNS[action]} ${section}.${name}`,
    ...fields.map(({ field, from, to }) => `    ${field}: ${shown(from)} -> ${shown(to)}`),
  ])
  return lines.map(printable).join('\n') || 'The set-up matches the file.'
}

function describeApplied({ changes, keys }: Omit<Applied, 'warnings'>): string {
  const secrets =
    keys.length > 0 ? `\n\nThe new keys, shown only now:\n${table(keys.map(({ name, key }) => [name, key]))}` : ''
  return describeChanges(changes) + secrets
}

/** Puts the tools of the new and changed servers on record. Gives warnings. */
function tryServers(admin: Admin, changes: ConfigChange[]): Promise<string[]> {
  const names = changes.flatMap(({ section, action, name }) =>
    section === 'servers' && action !== 'remove' ? name : [],
  )
  return withProgress('Trying the servers', async (report) => {
    const found: string[][] = []
    await fewAtATime(names, async (name) => {
      const server = await registeredServer(admin.store, name)
      const warnings = server.enabled ? (await tryServer(admin, server)).warnings : []
      report(found.push(warnings.map((warning) => `servers.${name}: ${warning}`)) / names.length)
    })
    return found.flat()
  })
}

export const exportConfig: Command = command({
  async run({ admin, show }) {
    const setUp = await storedSetUp(await admin())
    show(exportedContent(setUp), () => exportedYaml(setUp))
  },
})

export const diff: Command = command({
  args: { ...FILE, prune: { type: 'boolean', description: 'Also check that what the file lacks can be removed' } },
  async run({ args, admin, show }) {
    const file = readConfigFile(args.file)
    const changes = await diffConfig(await admin(), file, args.prune === true)
    show({ changes }, () => describeChanges(changes))
    if (!args.prune && changes.some(({ action }) => action === 'remove'))
      note('What is marked "-" is removed only by "apply --prune".')
    return changes.length > 0 ? 1 : 0
  },
})

export const apply: Command = command({
  args: { ...FILE, prune: { type: 'boolean', description: 'Also remove or revoke what the file lacks' } },
  async run({ args, admin, show }) {
    const file = readConfigFile(args.file)
    const operator = await admin()
    const { warnings, ...applied } = await withProgress('Applying', (onProgress) =>
      applyConfig(operator, file, { prune: args.prune, onProgress }),
    )
    // The keys are shown before any server is dialled, which someone may not wait for.
    show(applied, describeApplied)
    warned({ warnings: [...warnings, ...(await tryServers(operator, applied.changes))] })
  },
})

export const schema: Command = command({
  run: async () => print(JSON.stringify(configSchema(), null, 2)),
})

/** For `serve --config`. A log may not hold a secret, so a new key's is left to `keys rotate`. */
export async function applyAtStart(
  admin: Admin,
  path: string,
  say: (level: 'info' | 'warn', text: string) => void,
): Promise<void> {
  const { changes, keys, warnings } = await applyConfig(admin, readConfigFile(path), {})
  say('info', `Applied ${path}: ${changes.length} ${changes.length === 1 ? 'change' : 'changes'}.`)
  for (const { name } of keys)
    say('info', `Made the key "${name}"; "sablegw keys rotate" gives it a secret that you can see.`)
  for (const warning of warnings) say('warn', warning)
}
