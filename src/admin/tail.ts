import { z } from 'zod'
import { LIVE_CALLS, type LiveCall } from '../gateway/watching/live-calls.ts'
import { HOUR_MS } from '../policy/periods.ts'
import { Problem } from '../problem.ts'
import type { Collection } from '../store/documents.ts'
import { newId } from '../store/ids.ts'
import type { Store } from '../store/store.ts'
import { change } from './change.ts'
import { operation } from './operation.ts'

export interface TailPage {
  /** Oldest first. */
  data: LiveCall[]
  /** Calls that came faster than they were read. The ledger has them. */
  skipped: number
  /** How many gateways answered. */
  gateways: number
  /** Give it as `after` for the calls that follow. */
  next: string
}

/** A viewing can be read only by its id, and gets that with its record. */
const VIEWINGS: Collection<{ full: boolean }> = { name: 'tail-viewings' }

/** `PROCESS:COUNT,…`: how far each gateway has been read. */
const cursor = z
  .string()
  .regex(/^(\w+:\d{1,15}(,|$))*$/, 'must be the "next" of the last answer')
  .transform((text) => Object.fromEntries([...text.matchAll(/(\w+):(\d+)/g)].map(([, id, seen]) => [id, Number(seen)])))

async function read(store: Store, after: Record<string, number>, full: boolean): Promise<TailPage> {
  const { replies, silent } = await store.peers.askAll(LIVE_CALLS, { after, full })
  const kept = silent.flatMap(({ id }) => (id in after ? `${id}:${after[id]}` : []))
  return {
    data: replies.flatMap(({ reply }) => reply.calls).sort((one, other) => one.at.localeCompare(other.at)),
    skipped: replies.reduce((sum, { reply }) => sum + reply.skipped, 0),
    gateways: replies.length,
    next: [...replies.map(({ process, reply }) => `${process.id}:${reply.seen}`), ...kept].join(),
  }
}

export const startTail = operation({
  summary: 'Start watching calls as they end, for an hour. A full view shows their arguments and results',
  input: z.strictObject({ full: z.boolean().default(false) }),
  async run(admin, { full }): Promise<TailPage & { id: string }> {
    const id = newId('view')
    await change(admin, async ({ store, record }) => {
      await store.documents(VIEWINGS).put(id, { full }, { expiresAt: Date.now() + HOUR_MS })
      if (full) await record({ action: 'calls.view', subject: id })
    })
    return { id, ...(await read(admin.store, {}, full)) }
  },
})

export const readTail = operation({
  summary: 'Give the calls that have ended since the last look. Look at least every few seconds',
  input: z.strictObject({ id: z.string().max(64), after: cursor }),
  async run({ store }, { id, after }): Promise<TailPage> {
    const viewing = await store.documents(VIEWINGS).get(id)
    if (!viewing) throw new Problem('not_found', 'That viewing has ended; start another.')
    return read(store, after, viewing.full)
  },
})
