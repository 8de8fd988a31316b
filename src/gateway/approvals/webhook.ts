import { createHmac } from 'node:crypto'
import { Problem } from '../../problem.ts'
import type { Store } from '../../store/store.ts'
import { AddressRefused, type Network } from '../../upstream/address/guard.ts'
import { printable } from '../../wire/printable.ts'
import type { WaitingApproval } from './waiting.ts'

/** It is kept sealed, since a URL is often a secret of its own. */
export interface Webhook {
  url: string
  format: 'json' | 'ntfy'
  /** Signs a JSON notice. For ntfy it is the access token. */
  secret?: string
  allow_private: boolean
}

export const WEBHOOK_OWNER = 'approval-webhook'
const DEADLINE_MS = 10_000

/** Tells every webhook that a call waits, and gives the outcome of each delivery. */
export function announce(
  store: Store,
  approval: WaitingApproval,
  runUrls: string[],
  stop: AbortSignal,
): Promise<void>[] {
  // A signal for each delivery, since Node warns of many listeners on one.
  const tell = (webhook: Webhook): Promise<void> => notify(webhook, approval, { stop: AbortSignal.any([stop]) })
  const tellOperator = async (): Promise<void> => {
    const webhook = store.vault.get<Webhook>(WEBHOOK_OWNER)
    if (webhook) await tell(webhook)
  }
  return [tellOperator(), ...runUrls.map((url) => tell({ url, format: 'json', allow_private: true }))]
}

interface Delivery {
  stop?: AbortSignal
  network?: Network
}

/** Throws a Problem that holds neither the URL nor the secret. */
export async function notify(webhook: Webhook, approval: WaitingApproval, delivery: Delivery = {}): Promise<void> {
  const status = await post(webhook, approval, delivery).catch((error: NodeJS.ErrnoException) => {
    const code = typeof error.code === 'string' ? error.code : error.name
    throw failure(error instanceof AddressRefused ? error.message : `it could not be reached (${code})`)
  })
  if (status >= 400) throw failure(`it answered HTTP ${status}`)
  if (status >= 300) throw failure('it answered with a redirect, and those are not followed')
}

const failure = (cause: string): Problem =>
  new Problem(
    'upstream_failed',
    `The approval webhook failed: ${cause}. The call still waits; see "sablegw approvals list".`,
  )

async function post(webhook: Webhook, approval: WaitingApproval, { stop, network }: Delivery): Promise<number> {
  const [{ Client }, { guardedConnector }] = await Promise.all([
    import('undici'),
    import('../../upstream/address/guarded-connector.ts'),
  ])
  const { origin, pathname, search } = new URL(webhook.url)
  const notice = (webhook.format === 'ntfy' ? ntfyNotice : jsonNotice)(approval, webhook.secret)
  const client = new Client(origin, { connect: guardedConnector({ allowPrivate: webhook.allow_private, network }) })
  try {
    const limits = { signal: stop, headersTimeout: DEADLINE_MS }
    const { statusCode, body } = await client.request({ method: 'POST', path: pathname + search, ...notice, ...limits })
    // Only the status matters, so the body is cut off below.
    body.on('error', () => {})
    return statusCode
  } finally {
    await client.destroy()
  }
}

interface Notice {
  headers: Record<string, string | undefined>
  body: string
}

const howToDecide = (id: string): string =>
  `Read it with "sablegw approvals show ${id}", then run "sablegw approvals approve ${id}" or "sablegw approvals deny ${id}".`

/** `args_fp` stays out, because short arguments could be guessed from it. */
function jsonNotice(approval: WaitingApproval, secret: string | undefined): Notice {
  const { id, key_id, key_name, server_id, server_name, tool, run_id, requested_at, expires_at } = approval
  const subjects = { key_id, key_name, server_id, server_name, tool, run_id }
  const text = `A tool call waits for approval. ${howToDecide(id)}`
  const body = JSON.stringify({ event: 'approval_requested', id, ...subjects, requested_at, expires_at, text })
  const signature = secret && `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`
  return { headers: { 'content-type': 'application/json', 'x-sable-signature': signature }, body }
}

function ntfyNotice({ id, key_name, server_name, tool }: WaitingApproval, token: string | undefined): Notice {
  const headers = {
    'content-type': 'text/plain; charset=utf-8',
    title: 'A tool call waits for approval',
    authorization: token && `Bearer ${token}`,
  }
  return { headers, body: `${printable(`${key_name} asks to call ${tool} on ${server_name}.`)}\n${howToDecide(id)}` }
}
