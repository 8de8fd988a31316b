import { resolve } from 'node:path'
import type { z } from 'zod'
import { shownTarget, urlPieces, withSealedValues } from '../../admin/import/shown-target.ts'
import { parseInput } from '../../admin/operation.ts'
import { saveNewServer } from '../../admin/servers/add.ts'
import { checkUrlField } from '../../admin/servers/address.ts'
import { saveServerEdit } from '../../admin/servers/edit.ts'
import { endServer } from '../../admin/servers/remove.ts'
import { storedTarget } from '../../admin/servers/target.ts'
import { type ServerView, serverView } from '../../admin/servers/view.ts'
import type { Target } from '../../store/registry/entities.ts'
import { valuesOf } from '../../upstream/credentials/of-target.ts'
import type { Settings } from '../flags/settings.ts'
import { UsageError } from '../frame/command.ts'
import { readRules } from '../rules/flags.ts'
import { readServerFlags, SERVER_FLAGS } from '../servers/flags.ts'
import { type Section, section } from './section.ts'

type View = ServerView & { target: Target | undefined }

/** What the command line says by a position or a command of its own. */
const PLACE = {
  url: {
    type: 'string',
    valueHint: 'URL',
    description: "The server's URL",
    saved: ({ target }) => (target?.transport === 'http' ? shownTarget(target).join('') : null),
  },
  command: {
    type: 'string',
    multiple: true,
    valueHint: 'WORD',
    description: 'The program and its arguments',
    saved: ({ target }) => (target?.transport === 'stdio' ? shownTarget(target) : null),
  },
  cwd: {
    type: 'string',
    valueHint: 'DIR',
    description: "The folder that the command runs in; at first, this file's",
    saved: ({ target }) => (target?.transport === 'stdio' ? target.cwd : null),
  },
  enabled: {
    type: 'boolean',
    description: 'False refuses every call',
    saved: ({ enabled }) => (enabled ? null : false),
  },
} as const satisfies Settings<View>

const { 'auth-header-stdin': _stdin, ...STORED_FLAGS } = SERVER_FLAGS

const FLAGS = {
  ...PLACE,
  ...STORED_FLAGS,
  ca: { ...SERVER_FLAGS.ca, saved: ({ target }: View) => (target?.transport === 'http' ? target.ca : null) },
} as const

export const SERVERS: Section = section<View, typeof FLAGS>({
  flags: FLAGS,

  async list({ store }) {
    const servers = await store.servers.registered()
    return Promise.all(
      servers.map(async (server) => ({
        ...(await serverView(store, server)),
        target: await storedTarget(store, server),
      })),
    )
  },

  async read(args, { current, folder }) {
    const { url, command = [] } = args
    const target = current?.target
    if (url !== undefined && command.length > 0) throw new UsageError('Give a url or a command, not both')
    // A server whose sealed address is lost has neither.
    if (url === undefined && command.length === 0 && (!current || target))
      throw new UsageError('Give a url, or else a command')
    if (args.tools === undefined && !args['all-tools'])
      throw new UsageError('Say which tools agents may call, with tools or all-tools')
    const cwd = args.cwd ?? (command.length === 0 ? undefined : target?.transport === 'stdio' ? target.cwd : '.')
    const flags = await readServerFlags(
      { ...args, 'auth-header-stdin': undefined, mount: args.mount?.map((path) => resolve(folder, path)) },
      withSealedValues(command, 'stdio', target),
    )
    return {
      ...readRules(args),
      ...flags,
      url: url && withSealedValues(urlPieces(url), 'http', target).join(''),
      cwd: cwd && resolve(folder, cwd),
      // A file that does not speak of these neither undoes a `servers disable` nor uncovers a credential.
      enabled: args.enabled ?? current?.enabled,
      secret: flags.secret ?? current?.secret,
    }
  },

  secrets({ target }) {
    const values = target ? valuesOf(target) : []
    const sealed = values.filter(
      ({ kind, credentials }) => kind === 'header' || kind === 'variable' || credentials.length > 0,
    )
    return Object.fromEntries(sealed.map(({ kind, name, value }) => [`${kind} ${name}`, value]))
  },

  async check(admin, input, current) {
    if (input.url === undefined) return
    const { url, allow_private = current?.allow_private } = parseInput(
      saveNewServer.input.pick({ url: true, allow_private: true }).strip(),
      input,
    )
    await checkUrlField('url', url as string, allow_private ?? false, admin)
  },

  create: saveNewServer,
  async edit(admin, input: z.input<typeof saveServerEdit.input>) {
    // An edit adds to these marks, and the file gives them all.
    if (input.plain?.length) await saveServerEdit(admin, { id: input.id, plain: null })
    return saveServerEdit(admin, input)
  },
  remove: endServer,
})
