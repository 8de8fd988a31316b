import { forgetListings } from '../../gateway/listings/record.ts'
import { Problem } from '../../problem.ts'
import type { Server, Target } from '../../store/registry/entities.ts'
import { personPrefix, vaultOwner } from '../../upstream/credentials/accounts.ts'
import { valuesOf } from '../../upstream/credentials/of-target.ts'
import { forgetChallenge } from '../../upstream/oauth/challenges.ts'
import type { Admin } from '../operation.ts'
import { isSameOrigin, storedTarget, withTarget } from './target.ts'
import type { TargetInput } from './target-fields.ts'

/** The values that an edit leaves behind without having named them. A query and arguments are never shown. */
function leftBehind(before: Target | undefined, after: Target, input: TargetInput): string[] {
  const removed = { ...input.headers, ...input.env, ...(input.auth_header === null && { authorization: null }) }
  const accountedFor = new Set([...valuesOf(after).map(({ name }) => name), ...Object.keys(removed)].map(lowerCase))
  return (before ? valuesOf(before) : [])
    .filter(({ kind, name }) => !(input.headers === null && kind === 'header' && name !== 'authorization'))
    .filter(({ kind, credentials }) => credentials.length > 0 || (kind !== 'argument' && kind !== 'path'))
    .filter(({ name }) => !accountedFor.has(lowerCase(name)))
    .map(({ kind, name }) => (kind === 'query' ? `?${name}` : name))
}

const lowerCase = (name: string): string => name.toLowerCase()

/** Stores the edited target. Credentials never follow a server to another origin, and a warning names those lost. */
export async function replaceTarget(
  admin: Admin,
  server: Server,
  input: TargetInput & { drop_credentials?: boolean },
): Promise<string[]> {
  const { servers, vault } = admin.store
  const current = await storedTarget(admin.store, server)
  const target = withTarget(admin, current, input)
  const hasMoved = !isSameOrigin(current, target)
  const logins = hasMoved ? await vault.owners(vaultOwner({ serverId: server.id }, 'oauth')) : []
  const accounts = hasMoved ? await vault.owners(personPrefix(server.id)) : []
  const dropped = leftBehind(current, target, input)
  if (logins.length > 0) dropped.push('the OAuth login')
  if (accounts.length > 0) dropped.push("people's own accounts")
  if (dropped.length > 0 && input.drop_credentials === false) {
    const remedy = 'Give them again for the new address, or confirm that they are to go'
    throw new Problem('conflict', `This change would drop: ${dropped.join(', ')}. ${remedy}.`)
  }
  await servers.setTarget(server.id, target)
  await forgetListings(admin.store, server)
  if (input.url !== undefined) await forgetChallenge(admin.store, server.id)
  for (const owner of [...logins, ...accounts]) await vault.delete(owner)
  const cause = hasMoved ? 'The server has moved' : `Its ${input.command ? 'command' : 'URL'} was replaced whole`
  return dropped.length > 0 ? [`${cause}, so these were dropped: ${dropped.join(', ')}.`] : []
}
