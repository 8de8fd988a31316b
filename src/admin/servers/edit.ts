import { z } from 'zod'
import { Problem } from '../../problem.ts'
import type { Server, Target } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { change } from '../change.ts'
import { ref } from '../fields.ts'
import { type KeyView, keyViewer } from '../keys/view.ts'
import { type Admin, operation } from '../operation.ts'
import { checkArgumentRules, guardedTools, RULE_EDIT_FIELDS } from '../rules/fields.ts'
import { warnOfUnknownServerTools } from '../rules/unknown-tools.ts'
import { registeredServer } from './registered.ts'
import { scrubSecrets } from './scrub.ts'
import { SERVER_FIELDS, serverName, withSettings } from './settings.ts'
import {
  checkAddress,
  isSameOrigin,
  sealedFields,
  storedTarget,
  warnOfBareToken,
  withoutSecrets,
  withTarget,
} from './target.ts'
import { HTTP_FIELDS, STDIO_FIELDS, type TargetInput } from './target-fields.ts'
import { type TriedServerView, tryServer } from './test.ts'
import { serverView } from './view.ts'

/** The operator may extend an expired key of their own. */
const canWorkAgain = ({ status, parent_id }: KeyView): boolean =>
  status === 'active' || (status === 'expired' && parent_id === null)

/** A `server/tool` entry would stop applying, and one that asks for approval would stop holding calls back. */
async function refuseRenameWhileNamed(store: Store, { name }: Server): Promise<void> {
  const view = await keyViewer(store)
  for (const owner of [...(await store.policies.live()), ...(await store.mandates.live())]) {
    const { rules } = owner
    const entries = [...(rules.allowed_tools ?? []), ...(rules.allowed_prompts ?? []), ...guardedTools(rules)]
    if (!entries.some((entry) => entry.startsWith(`${name}/`))) continue
    const key = 'key_id' in owner && owner.key_id ? await view(await store.keys.resolve(owner.key_id)) : undefined
    if (key && !canWorkAgain(key)) continue
    const noun = key ? 'key' : 'key_id' in owner ? 'policy' : 'mandate'
    throw new Problem('conflict', `The ${noun} "${owner.name}" names this server as "${name}"; change that first.`)
  }
}

function credentialNames(target: Target | undefined): string[] {
  return Object.keys((target?.transport === 'stdio' ? target.env : target?.headers) ?? {})
}

/** Returns a warning if credentials were left behind with the old origin. */
async function replaceTarget(admin: Admin, server: Server, input: TargetInput): Promise<string[]> {
  const { servers, vault } = admin.store
  const current = await storedTarget(admin.store, server)
  const target = withTarget(admin, current, input)
  await servers.setTarget(server.id, target)
  if (isSameOrigin(current, target)) return []
  const logins = await vault.owners(`${server.id}:oauth`)
  for (const owner of logins) await vault.delete(owner)
  const dropped = credentialNames(current).filter((name) => !credentialNames(target).includes(name))
  if (logins.length > 0) dropped.push('the OAuth login')
  return dropped.length > 0 ? [`The server has moved, so these were dropped: ${dropped.join(', ')}.`] : []
}

export const editServer = operation({
  summary: 'Change a server. It is tried again if the way to reach it, or what it pins, changes',
  input: z.strictObject({
    id: ref,
    name: serverName.optional(),
    ...HTTP_FIELDS,
    ...STDIO_FIELDS,
    ...SERVER_FIELDS,
    ...RULE_EDIT_FIELDS,
  }),
  async run(admin, { id, ...input }): Promise<TriedServerView> {
    const { store } = admin
    const isRetargeted = sealedFields(input).length > 0
    await checkArgumentRules(input)
    if (input.url !== undefined) {
      const proposed = withSettings(await registeredServer(store, id), input)
      await checkAddress(proposed, withTarget(admin, await storedTarget(store, proposed), input))
    }
    const { server, warnings } = await change(admin, async (changing) => {
      const { store, record } = changing
      const current = await registeredServer(store, id)
      const server = withSettings(current, input)
      if (server.name !== current.name) await refuseRenameWhileNamed(store, current)
      await store.servers.save(server)
      await record({ action: 'server.edit', subject: server.id, server_id: server.id, details: withoutSecrets(input) })
      return { server, warnings: isRetargeted ? await replaceTarget(changing, server, input) : [] }
    })
    if (isRetargeted) warnings.push(...(await scrubSecrets(store)))
    // What is pinned should be the definitions as they are now, not as they are at some later first call.
    const pinsMore = server.pin && (input.pin === true || input.allowed_tools !== undefined)
    if (!isRetargeted && !pinsMore) {
      return {
        ...(await serverView(store, server)),
        test: null,
        warnings: await warnOfUnknownServerTools(store, server),
      }
    }
    const tried = await tryServer(admin, server)
    return { ...tried, warnings: [...warnings, ...warnOfBareToken(input), ...tried.warnings] }
  },
})
