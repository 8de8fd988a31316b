/** People's own accounts on per-person servers. */
import { z } from 'zod'
import { forgetListings } from '../../gateway/listings/record.ts'
import { Problem } from '../../problem.ts'
import type { Person, Server, Target } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import {
  type AccountKind,
  accountsOn,
  credentialNames,
  type OwnValues,
  personPrefix,
  vaultOwner,
} from '../../upstream/credentials/accounts.ts'
import { removeSandboxCache } from '../../upstream/stdio/sandboxed.ts'
import { change, given, merged } from '../change.ts'
import { ref, referredBy } from '../fields.ts'
import { type Admin, operation } from '../operation.ts'
import { KEY_OWNERS, ownerScope } from '../roles.ts'
import { accountHolder, isOpenTo } from './account-holder.ts'
import { scrubSecrets } from './scrub.ts'
import { requiredTarget, storedTarget } from './target.ts'
import { HTTP_FIELDS, STDIO_FIELDS } from './target-fields.ts'
import { tryAccount } from './test.ts'

export interface AccountView {
  server_id: string
  server_name: string
  person_id: string
  person_name: string
  transport: Target['transport'] | null
  connected: boolean
  kind: AccountKind | null
  /** The headers or variables that the person may give. */
  names: string[]
}

export type TriedAccountView = AccountView & { warnings: string[] }

const person = ref.optional().describe("A person's id or name. By default, the caller")

/** Any other variable could make the program run other code, and any other header could claim to be someone else. */
const givableNames = (target: Target): string[] => [
  ...new Set([...(target.transport === 'http' ? ['authorization'] : []), ...credentialNames(target)]),
]

async function accountView(store: Store, server: Server, { id, name }: Person): Promise<AccountView> {
  const target = await storedTarget(store, server)
  const kind = (await accountsOn(store, server.id, id)).get(id) ?? null
  return {
    server_id: server.id,
    server_name: server.name,
    person_id: id,
    person_name: name,
    transport: target?.transport ?? null,
    connected: kind !== null,
    kind,
    names: target ? givableNames(target) : [],
  }
}

const NO_PERSON = 'Invalid person: say whose account this is.'

async function personOn(admin: Admin, input: { id: string; person?: string }): Promise<[Server, Person]> {
  const holder = await accountHolder(admin, input)
  if (!holder.person) throw new Problem('invalid_input', NO_PERSON)
  return [holder.server, holder.person]
}

export const listAccounts = operation({
  summary: "List the servers that take each person's own account, and whether this person has connected one",
  roles: KEY_OWNERS,
  input: z.strictObject({ person }),
  async run(admin, input): Promise<{ data: AccountView[] }> {
    const { store } = admin
    const who = ownerScope(admin) ?? input.person ?? admin.person?.id
    if (who === undefined) return { data: [] }
    const holder = await referredBy('person', () => store.people.resolveLive(who))
    const servers = (await store.servers.registered()).filter((server) => isOpenTo(holder, server))
    return { data: await Promise.all(servers.map((server) => accountView(store, server, holder))) }
  },
})

const valuesInput = z.strictObject({
  id: ref,
  person,
  auth_header: HTTP_FIELDS.auth_header,
  headers: HTTP_FIELDS.headers,
  env: STDIO_FIELDS.env.describe(
    "The variables of a command. Over the API, only those that hold the server's own credentials",
  ),
})

function changesTo(admin: Admin, target: Target, input: z.output<typeof valuesInput>): Record<string, string | null> {
  const named = Object.entries(input.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value])
  const headers = { ...Object.fromEntries(named), ...given({ authorization: input.auth_header }) }
  const [changes = {}, others = {}] = target.transport === 'http' ? [headers, input.env] : [input.env, headers]
  if (Object.keys(others).length > 0 || Object.keys(changes).length === 0) {
    const wanted = target.transport === 'http' ? 'auth_header or headers' : 'env'
    throw new Problem('invalid_input', `Invalid input: an account on this server is given as ${wanted}.`)
  }
  const isTrusted = admin.isLocal || (target.transport === 'http' && ownerScope(admin) === undefined)
  const names = givableNames(target)
  if (isTrusted || Object.keys(changes).every((name) => names.includes(name))) return changes
  throw new Problem(
    'forbidden',
    `An account here may give only: ${names.join(', ') || 'what an operator sets for it'}.`,
  )
}

export const setAccount = operation({
  summary: "Connect a person's own account to a per-person server, by token, and try it",
  roles: KEY_OWNERS,
  input: valuesInput,
  async run(admin, input): Promise<TriedAccountView> {
    const [server, holder] = await change(admin, async (changing) => {
      const { store, record } = changing
      const [server, holder] = await personOn(changing, input)
      const account = { serverId: server.id, personId: holder.id }
      const changes = changesTo(admin, await requiredTarget(store, server), input)
      const values = merged((await store.vault.get<OwnValues>(vaultOwner(account, 'token'))) ?? {}, changes)
      if (Object.keys(values).length > 0) await store.vault.set(vaultOwner(account, 'token'), values)
      else await store.vault.delete(vaultOwner(account, 'token'))
      if (changes.authorization !== undefined) await store.vault.delete(vaultOwner(account, 'oauth'))
      await forgetListings(store, server, holder.id)
      const details = { sealed: Object.keys(changes) }
      await record({ action: 'account.set', subject: holder.id, person_id: holder.id, server_id: server.id, details })
      return [server, holder] as const
    })
    const warnings = [...(await scrubSecrets(admin.store)), ...(await tryAccount(admin, server, holder))]
    return { ...(await accountView(admin.store, server, holder)), warnings }
  },
})

async function forgetAccount(store: Store, server: Server, personId: string): Promise<void> {
  await store.vault.deleteAll(personPrefix(server.id, personId))
  await forgetListings(store, server, personId)
  store.afterCommit(() => removeSandboxCache(store.home, server.id, personId))
}

export const removeAccount = operation({
  summary: "Destroy a person's token and login for a server",
  roles: KEY_OWNERS,
  input: z.strictObject({ id: ref, person }),
  async run(admin, input): Promise<TriedAccountView> {
    const view = await change(admin, async (changing) => {
      const [server, holder] = await personOn(changing, input)
      await forgetAccount(changing.store, server, holder.id)
      await changing.record({
        action: 'account.remove',
        subject: holder.id,
        person_id: holder.id,
        server_id: server.id,
      })
      return accountView(changing.store, server, holder)
    })
    return { ...view, warnings: await scrubSecrets(admin.store) }
  },
})

/** Belongs in the change that removes the person. */
export async function forgetCredentialsOf(store: Store, personId: string): Promise<void> {
  for (const server of await store.servers.registered()) await forgetAccount(store, server, personId)
  await store.scrub()
}
