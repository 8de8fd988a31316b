import { PERIODS } from '../../policy/periods.ts'
import type { Meter } from '../../policy/spending.ts'
import type { Entity } from '../registry/entities.ts'
import type { Registry } from '../registry/registry.ts'
import type { Store } from '../store.ts'
import type { SignerEntry } from '../vault/signers.ts'

/** What the outgoing store knows and a backup of it may not. A restore must not undo any of it. */
export interface CarriedOver {
  lastSeq: number
  signers: SignerEntry[]
  accounts: { id: string; ended_at: string | null; meter: Meter }[]
  paused: { at: string; by: string } | null
}

export function readCarriedOver(store: Store): CarriedOver {
  const accounts = [...store.keys.all(), ...store.mandates.all()]
  return {
    lastSeq: store.records.bounds().last,
    signers: store.signers.list(),
    accounts: accounts.map(({ id, ended_at }) => ({ id, ended_at, meter: store.meters.read(id) })),
    paused: store.settings.get('paused'),
  }
}

/** Two stores are of one chain if they began with the same signing key. */
export const isOfSameChain = (store: Store, { signers }: CarriedOver): boolean =>
  store.signers.list()[0]?.signer === signers[0]?.signer

/** Must run inside a transaction. Returns the names of the keys and mandates that stay revoked. */
export function carryOver(store: Store, { signers, accounts, paused }: CarriedOver): string[] {
  const revoked: string[] = []
  for (const { id, ended_at, meter } of accounts) {
    const registry: Pick<Registry<Entity>, 'byId' | 'end'> = store.keys.byId(id) ? store.keys : store.mandates
    const account = registry.byId(id)
    if (!account) continue
    keepLarger(store.meters.edit(id), meter)
    if (ended_at !== null && account.ended_at === null) revoked.push(registry.end({ ...account, ended_at }).name)
  }
  if (paused) store.settings.set('paused', paused)

  // The backup's signing key was retired since. The later ones stay trusted, and a new one signs.
  const known = new Set(store.signers.publicKeys())
  const later = signers.filter(({ signer }) => !known.has(signer))
  for (const entry of later) store.signers.add(entry)
  if (later.length > 0) store.signers.rotate()
  return revoked
}

function keepLarger(meter: Meter, other: Meter): void {
  for (const period of PERIODS) {
    const [since, amount] = meter.spent[period]
    const [otherSince, otherAmount] = other.spent[period]
    if (otherSince > since || (otherSince === since && otherAmount > amount)) meter.spent[period] = other.spent[period]
  }
  meter.breakerOpen ||= other.breakerOpen
}
