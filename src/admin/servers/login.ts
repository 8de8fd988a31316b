import { randomBytes } from 'node:crypto'
import { z } from 'zod'
import { MINUTE_MS } from '../../policy/periods.ts'
import { Problem } from '../../problem.ts'
import type { Collection } from '../../store/documents.ts'
import { hashSecret } from '../../store/ids.ts'
import { PORTAL_REDIRECT_PATH } from '../../upstream/oauth/client-metadata.ts'
import { given } from '../change.ts'
import { ref } from '../fields.ts'
import { type Admin, operation } from '../operation.ts'
import { KEY_OWNERS, ownerScope } from '../roles.ts'
import { accountHolder } from './account-holder.ts'
import type { LoginOptions, LoginResult, PendingLogin } from './login-steps.ts'

export const LOGIN_MINUTES = 10

/** One for each server and caller, so that only whoever began a login can finish it, on any node. */
const PENDING: Collection<PendingLogin & { stateHash: string }> = { name: 'server:logins', sealed: true }

const pendingKey = (admin: Admin, serverId: string): string => `${serverId}:${admin.person?.id ?? 'admin'}`
const newState = (serverId: string): string => `${serverId}.${randomBytes(24).toString('base64url')}`

/** The OAuth library is large. */
const steps = (): Promise<typeof import('./login-steps.ts')> => import('./login-steps.ts')

const text = z.string().min(1).max(2048).optional()

const input = z.strictObject({
  id: ref,
  person: ref.optional().describe('Whose account, on a per-person server. By default, the caller'),
  client_id: text.describe('Admins only, as are the fields below: a client registered by hand'),
  client_secret: text,
  scope: text.describe('In place of the scopes that the server names'),
  issuer: text.describe('The issuer that the metadata may name in place of its own address'),
  assume_pkce: z.boolean().optional().describe('Goes on though the metadata does not promise PKCE'),
  omit_resource: z.boolean().optional().describe('Asks for the token by its scopes alone'),
})

function optionsOf(admin: Admin, { id: _id, person: _person, ...fields }: z.output<typeof input>): LoginOptions {
  const { client_id, client_secret, scope, issuer, assume_pkce: assumePkce, omit_resource: omitResource } = fields
  if (ownerScope(admin) !== undefined && Object.keys(given(fields)).length > 0) {
    throw new Problem('forbidden', 'Only an admin can say how the gateway logs in to a server.')
  }
  if (client_secret && !client_id) throw new Problem('invalid_input', 'Invalid client_secret: it needs a client_id.')
  return { client: client_id ? { client_id, client_secret } : undefined, scope, issuer, assumePkce, omitResource }
}

/** How the command line sends a person's browser off, and hears from it again. */
export interface Browser {
  /** Starts listening at the given URL, or at one of its own choice, and returns it. */
  listen(redirectUrl: string | undefined): Promise<string>
  /** Gives the query of the redirect that bears this `state`. */
  visit(url: URL, state: string): Promise<URLSearchParams>
}

export async function loginToServer(
  admin: Admin,
  fields: z.output<typeof input>,
  browser: Browser,
): Promise<LoginResult> {
  const { prepareLogin, completeLogin } = await steps()
  const holder = await accountHolder(admin, fields)
  const state = newState(holder.server.id)
  const redirect = { state, urlFor: (known: string | undefined) => browser.listen(known) }
  const { url, pending } = await prepareLogin(admin, holder, optionsOf(admin, fields), redirect)
  return completeLogin(admin, pending, await browser.visit(url, state))
}

export const beginLogin = operation({
  summary: 'Begin an OAuth login to a server. The browser goes to `url`, and comes back to `redirect_url`',
  roles: KEY_OWNERS,
  input,
  async run(admin, fields): Promise<{ url: string; redirect_url: string }> {
    const { store } = admin
    const holder = await accountHolder(admin, fields)
    const state = newState(holder.server.id)
    const redirect_url = (await store.settings.get('public_url')) + PORTAL_REDIRECT_PATH
    const options = optionsOf(admin, fields)
    const { url, pending } = await (await steps()).prepareLogin(admin, holder, options, {
      state,
      urlFor: () => redirect_url,
    })
    const expiresAt = Date.now() + LOGIN_MINUTES * MINUTE_MS
    const stored = { ...pending, stateHash: hashSecret(state) }
    await store.documents(PENDING).put(pendingKey(admin, holder.server.id), stored, { expiresAt })
    return { url: url.href, redirect_url }
  },
})

export const finishLogin = operation({
  summary: 'Finish an OAuth login to a server, with what the browser was sent back with',
  roles: KEY_OWNERS,
  input: z.strictObject({ state: z.string().max(256), code: z.string().max(8192).optional(), iss: text, error: text }),
  async run(admin, { state, ...answer }): Promise<LoginResult> {
    let pending: PendingLogin | undefined
    await admin.store.documents(PENDING).update(pendingKey(admin, /^\w*/.exec(state)?.[0] ?? ''), (stored) => {
      pending = stored?.stateHash === hashSecret(state) ? stored : undefined
      return pending ? undefined : stored
    })
    if (!pending) {
      const cause = `This login was begun by someone else, was finished already, or is over ${LOGIN_MINUTES} minutes old`
      throw new Problem('conflict', `${cause}. Begin it again.`)
    }
    const { serverId: id, personId: person } = pending.account
    // The caller's role, or the server, may have changed since.
    const holder = await accountHolder(admin, { id, person })
    if (holder.person?.id !== person) throw new Problem('conflict', 'The server was changed meanwhile; log in again.')
    return (await steps()).completeLogin(admin, pending, new URLSearchParams(given(answer)))
  },
})
