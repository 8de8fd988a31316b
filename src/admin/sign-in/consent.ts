/** Allowing an OAuth client makes an ordinary key. Its secret is thrown away, so only the client's tokens use it. */
import { z } from 'zod'
import { loadAgent } from '../../gateway/keys/agent.ts'
import type { Key } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { printable } from '../../wire/printable.ts'
import type { ChangingAdmin } from '../change.ts'
import { displayName } from '../fields.ts'
import { createKey, revokeKey } from '../keys/operations.ts'
import { KEY_FIELDS } from '../keys/settings.ts'
import { type Admin, parseInput } from '../operation.ts'
import { checkRole, KEY_OWNERS } from '../roles.ts'

/** What a client asked for, as the authorization server has checked it. */
export interface ClientRequest {
  client_id: string
  /** The client's own word, which nobody has checked. */
  client_name: string | null
  redirect_uri: string
  /** The MCP URL that its tokens will open. */
  path: string
}

export interface ConsentView extends ClientRequest {
  /** The id or name of the server, if the URL is one server's. */
  server: string | null
}

const CHOICES = z.strictObject(KEY_FIELDS)
const MAX_NAME_LENGTH = 56

const serverIn = (path: string): string | null => path.split('/servers/')[1] ?? null

export async function describeConsent(admin: Admin, request: ClientRequest): Promise<ConsentView> {
  checkRole(admin, KEY_OWNERS)
  return { ...request, server: serverIn(request.path) }
}

async function freeKeyName(store: Store, { client_id, client_name }: ClientRequest): Promise<string> {
  const wanted = printable(client_name ?? URL.parse(client_id)?.host ?? '')
    .slice(0, MAX_NAME_LENGTH)
    .toWellFormed()
    .trim()
  const base = displayName.safeParse(wanted).data ?? 'client'
  let name = base
  while (await store.keys.findLive(name)) name = `${base} ${crypto.randomUUID().slice(0, 4)}`
  return name
}

/** Returns the id of the new key. */
export async function grantConsent(admin: ChangingAdmin, request: ClientRequest, choices: unknown): Promise<string> {
  const { store, person } = admin
  const server = serverIn(request.path)
  parseInput(CHOICES, choices)
  const { id } = await createKey(admin, {
    ...(choices as z.input<typeof CHOICES>),
    ...(server && { server_ids: [server] }),
    name: await freeKeyName(store, request),
    owner: person?.id,
  })
  await store.keys.save({ ...((await store.keys.byId(id)) as Key), client_id: request.client_id })
  await admin.record({ action: 'key.consent', subject: id, key_id: id, person_id: person?.id, details: { ...request } })
  return id
}

export async function isConsentLive(store: Store, keyId: string): Promise<boolean> {
  const key = await store.keys.byId(keyId)
  return key !== undefined && (await loadAgent(store, key)).refusal(Date.now()) === undefined
}

/** The client gave up a token, or someone used a code or a refresh token twice. The ledger names the key as the actor. */
export async function endConsent(store: Store, keyId: string): Promise<void> {
  await revokeKey({ store, actor: keyId, isLocal: false }, { id: keyId })
}
