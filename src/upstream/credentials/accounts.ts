/** On a per-person server each person has an account of their own: a token, variables or an OAuth login. */
import { Refusal } from '../../policy/refusal.ts'
import type { Server, Target } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { markName, marksOf, valuesOf } from './of-target.ts'

/** Without a person, the server's own. */
export interface Account {
  serverId: string
  personId?: string
}

export type AccountKind = 'token' | 'oauth'

/** A person's own headers, or the variables of a command. */
export type OwnValues = Record<string, string>

export const personPrefix = (serverId: string, personId?: string): string =>
  `${serverId}:person:${personId === undefined ? '' : `${personId}:`}`

/** Where the vault keeps it. All that starts with a server's id is destroyed with the server. */
export const vaultOwner = ({ serverId, personId }: Account, kind: AccountKind): string =>
  personId === undefined ? `${serverId}:${kind}` : personPrefix(serverId, personId) + kind

/** Who is connected, and how, by person id. */
export async function accountsOn(store: Store, serverId: string, personId?: string): Promise<Map<string, AccountKind>> {
  const owners = await store.vault.owners(personPrefix(serverId, personId))
  const accounts = owners.map((owner) => owner.split(':').slice(-2) as [string, AccountKind])
  // A login takes the place of a token.
  return new Map(accounts.sort(([, a], [, b]) => Number(a === 'oauth') - Number(b === 'oauth')))
}

/** The names of the headers or variables that hold the server's own credentials. */
export const credentialNames = (target: Target): string[] =>
  valuesOf(target).flatMap(({ kind, name, credentials }) =>
    (kind === 'header' || kind === 'variable') && credentials.length > 0 ? name : [],
  )

/** The server's target without its own credentials, and with the person's. */
export function withOwnValues(target: Target, own: OwnValues = {}): Target {
  const replaced = credentialNames(target)
  const common = Object.entries(target.transport === 'http' ? target.headers : target.env)
  const values = { ...Object.fromEntries(common.filter(([name]) => !replaced.includes(name))), ...own }
  const marks = {
    ...marksOf(target),
    ...Object.fromEntries(replaced.map((name) => [markName(name), 'secret' as const])),
  }
  return target.transport === 'http' ? { ...target, headers: values, marks } : { ...target, env: values, marks }
}

/** Undefined if the person has connected no account. */
export async function targetOfPerson(
  store: Store,
  server: Server,
  target: Target,
  personId: string,
): Promise<Target | undefined> {
  if (!(await accountsOn(store, server.id, personId)).has(personId)) return undefined
  return withOwnValues(target, await store.vault.get<OwnValues>(vaultOwner({ serverId: server.id, personId }, 'token')))
}

export async function notConnected(
  store: Store,
  { name }: Server,
  target: Target,
  personId?: string,
): Promise<Refusal> {
  const cause = `The server "${name}" takes each person's own account`
  const person = personId === undefined ? undefined : await store.people.byId(personId)
  if (!person) {
    const remedy = 'Ask the operator for a key from: sablegw keys create NAME --owner PERSON'
    return new Refusal('upstream_auth', `${cause}, and this key has no owner. ${remedy}`)
  }
  const who = /^[\w.@-]+$/.test(person.name) ? person.name : person.id
  const commands =
    target.transport === 'http'
      ? `sablegw servers login ${name} --for ${who}, or: sablegw servers edit ${name} --for ${who} --auth-header-env VAR`
      : `sablegw servers edit ${name} --for ${who} --env VAR`
  const portal = `${await store.settings.get('public_url')}/#/accounts`
  const remedy = `Connect one at ${portal}, or ask the operator to run: ${commands}`
  return new Refusal('upstream_auth', `${cause}, and ${person.name} has not connected one. ${remedy}`)
}
