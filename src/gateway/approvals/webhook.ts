import { createHmac } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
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
const RETRY_AFTER_MS = [1000, 3000, 10_000, 30_000, 90_000]

/** A waiting call, and its page in the portal. */
type Announced = WaitingApproval & { link: string }

interface Delivery {
  stop?: AbortSignal
  network?: Network
  /** False once the request has been closed, when nobody needs to be told any more. */
  isWanted?(): boolean
  /** Is given Problems, which hold neither the URL nor the secret. */
  onFault?(error: unknown): void
}

/** Tells every webhook that a call waits. */
export async function announce(
  store: Store,
  approval: WaitingApproval,
  runUrls: string[],
  delivery: Delivery,
): Promise<void> {
  const link = `${await store.settings.get('public_url')}/#/approvals?id=${approval.id}`
  const operators = await store.vault.get<Webhook>(WEBHOOK_OWNER)
  const runs = runUrls.map((url): Webhook => ({ url, format: 'json', allow_private: true }))
  for (const webhook of operators ? [operators, ...runs] : runs) void notify(webhook, { ...approval, link }, delivery)
}

/** Tries again, for as long as the call waits, after a failure that may pass. Reports the first failure and the last. */
export async function notify(webhook: Webhook, approval: Announced, delivery: Delivery): Promise<void> {
  // A signal for each delivery, since Node warns of many listeners on one.
  const stop = AbortSignal.any(delivery.stop ? [delivery.stop] : [])
  for (let tries = 0; !stop.aborted && delivery.isWanted?.() !== false; tries++) {
    const failure = await post(webhook, approval, { ...delivery, stop }).then(failureOfStatus, failureOfError)
    if (!failure || stop.aborted) return
    const wait = failure.mayPass ? RETRY_AFTER_MS[tries] : undefined
    if (tries === 0 || wait === undefined) {
      const cause = `The approval webhook failed${wait ? ', and is tried again' : ''}: ${failure.cause}.`
      delivery.onFault?.(new Problem('upstream_failed', `${cause} The call still waits; see "sablegw approvals list".`))
    }
    if (wait === undefined) return
    await sleep(wait, undefined, { signal: stop, ref: false }).catch(() => {})
  }
}

interface Failure {
  cause: string
  mayPass: boolean
}

function failureOfStatus(status: number): Failure | undefined {
  if (status < 300) return undefined
  if (status < 400) return { cause: 'it answered with a redirect, and those are not followed', mayPass: false }
  return { cause: `it answered HTTP ${status}`, mayPass: status >= 500 || status === 408 || status === 429 }
}

function failureOfError(error: NodeJS.ErrnoException): Failure {
  if (error instanceof AddressRefused) return { cause: error.message, mayPass: false }
  return {
    cause: `it could not be reached (${typeof error.code === 'string' ? error.code : error.name})`,
    mayPass: true,
  }
}

async function post(webhook: Webhook, approval: Announced, { stop, network }: Delivery): Promise<number> {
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
function jsonNotice(approval: Announced, secret: string | undefined): Notice {
  const { id, key_id, key_name, server_id, server_name, tool, run_id, requested_at, expires_at, link } = approval
  const subjects = { key_id, key_name, server_id, server_name, tool, run_id }
  const text = `A tool call waits for approval. ${howToDecide(id)} Or open ${link}`
  const body = JSON.stringify({
    event: 'approval_requested',
    id,
    ...subjects,
    requested_at,
    expires_at,
    url: link,
    text,
  })
  const signature = secret && `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`
  return { headers: { 'content-type': 'application/json', 'x-sable-signature': signature }, body }
}

function ntfyNotice({ id, key_name, server_name, tool, link }: Announced, token: string | undefined): Notice {
  const headers = {
    'content-type': 'text/plain; charset=utf-8',
    title: 'A tool call waits for approval',
    click: link,
    authorization: token && `Bearer ${token}`,
  }
  return {
    headers,
    body: `${printable(`${key_name} asks to call ${tool} on ${server_name}.`)}\n${howToDecide(id)}\n${link}`,
  }
}
