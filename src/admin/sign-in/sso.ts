/** The team's OpenID Connect provider. It says who someone is; the list of people says whether they get in. */
import { z } from 'zod'
import { isLoopbackName } from '../../gateway/keys/access-tokens.ts'
import type { Collection } from '../../store/documents.ts'
import type { Store } from '../../store/store.ts'
import { change } from '../change.ts'
import { noInput } from '../fields.ts'
import { operation } from '../operation.ts'
import type { SsoSettings } from './openid.ts'

export const SSO_CALLBACK_PATH = '/v1/sso/callback'

/** The portal has the words for each, so that nobody can make it show theirs. */
export type SsoFailure = 'provider' | 'expired' | 'unverified' | 'unlisted'

const SSO: Collection<SsoSettings> = { name: 'sso', sealed: true }

export const ssoSettings = (store: Store): Promise<SsoSettings | undefined> => store.documents(SSO).get('provider')

export interface SsoView {
  /** Null while there is no provider. */
  issuer: string | null
  client_id: string | null
  has_client_secret: boolean
  /** To be registered with the provider. */
  redirect_uri: string
}

async function ssoView(store: Store): Promise<SsoView> {
  const settings = await ssoSettings(store)
  return {
    issuer: settings?.issuer ?? null,
    client_id: settings?.client_id ?? null,
    has_client_secret: settings?.client_secret !== undefined,
    redirect_uri: (await store.settings.get('public_url')) + SSO_CALLBACK_PATH,
  }
}

function isIssuer(text: string): boolean {
  const url = URL.parse(text)
  const isSafe = url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopbackName(url.hostname))
  return isSafe && url.href === url.origin + url.pathname
}

const SSO_INPUT = z.strictObject({
  issuer: z.string().max(2048).refine(isIssuer, 'must be an https URL with no query (or http, on loopback)'),
  client_id: z.string().min(1).max(1024),
  client_secret: z
    .string()
    .min(1)
    .max(4096)
    .nullish()
    .describe('If left out, it is kept for the same issuer and client'),
})

async function proposed(store: Store, input: z.output<typeof SSO_INPUT>): Promise<SsoSettings> {
  const { issuer, client_id, client_secret: given } = input
  const current = await ssoSettings(store)
  const kept = current?.issuer === issuer && current.client_id === client_id ? current.client_secret : undefined
  return { issuer, client_id, client_secret: given === undefined ? kept : (given ?? undefined) }
}

export const showSso = operation({
  summary: 'Show the OpenID Connect provider that people sign in with',
  input: noInput,
  run: ({ store }): Promise<SsoView> => ssoView(store),
})

export const setSso = operation({
  summary:
    'Let people sign in with an OpenID Connect provider. Nothing is saved unless its discovery document is sound',
  input: SSO_INPUT,
  async run(admin, input): Promise<SsoView> {
    const settings = await proposed(admin.store, input)
    await (await import('./openid.ts')).discover(settings)
    return change(admin, async ({ store, record }) => {
      await store.documents(SSO).put('provider', settings)
      await record({ action: 'sso.set', details: { issuer: settings.issuer, client_id: settings.client_id } })
      return ssoView(store)
    })
  },
})

export const removeSso = operation({
  summary: 'Stop signing in with the provider. Those who are signed in stay so',
  input: noInput,
  run: (admin): Promise<SsoView> =>
    change(admin, async ({ store, record }) => {
      if (await store.documents(SSO).take('provider')) await record({ action: 'sso.remove' })
      return ssoView(store)
    }),
})
