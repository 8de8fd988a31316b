import type { Meter } from '../../policy/spending.ts'
import type { Schema } from '../db/schema.ts'
import { recordId } from '../db/schema.ts'
import { type ChainBounds, readChains } from '../ledger/chain-bounds.ts'
import type { Key, Mandate, Person, Policy, Server } from '../registry/entities.ts'
import type { Store } from '../store.ts'
import { knownKeys } from '../vault/master-key.ts'
import type { SignerEntry } from '../vault/signers.ts'
import { signerOwner } from '../vault/signing-key.ts'

type Document = Schema['documents'] & { value?: unknown }

/** What the outgoing store knows and a backup of it may not. It is read whole, since the store may be damaged. */
export interface Outgoing {
  revision: number
  chains: (ChainBounds & { signature: string | undefined })[]
  signers: SignerEntry[]
  servers: Server[]
  policies: Policy[]
  mandates: Mandate[]
  people: Person[]
  keys: Key[]
  /** Of every key that it ever had. */
  keyIds: Set<string>
  meters: [accountId: string, meter: Meter][]
  settings: Schema['settings'][]
  toolPins: Schema['tool_pins'][]
  /** Undefined if no known master key opens them. The sealed documents are then left out too. */
  secrets: Map<string, unknown> | undefined
  documents: Document[]
}

/** Tries the master key, and the retired ones beside it. */
export async function canUnseal({ vault, home }: Store): Promise<boolean> {
  for (const key of knownKeys(home.masterKeyFile)) if (await vault.tryKey(key)) return true
  return false
}

export async function readOutgoing(store: Store): Promise<Outgoing> {
  const { db, vault } = store
  const { n: revision } = await db.query.selectFrom('revision').select('n').executeTakeFirstOrThrow()
  const chains: Outgoing['chains'] = []
  for (const chain of await readChains(db))
    chains.push({ ...chain, signature: await signatureAt(store, chain, chain.last) })

  const secrets = (await canUnseal(store)) ? new Map<string, unknown>() : undefined
  for (const owner of secrets ? await vault.owners() : []) {
    if (!owner.startsWith(signerOwner(''))) secrets?.set(owner, await vault.get(owner))
  }
  const documents: Document[] = []
  for (const row of await db.query.selectFrom('documents').selectAll().execute()) {
    if (!row.sealed) documents.push(row)
    else if (secrets) documents.push({ ...row, value: await vault.openDocument(row.collection, row.key, row.sealed) })
  }
  const meters = await db.query.selectFrom('meters').selectAll().execute()
  return {
    ...{ revision, chains, secrets, documents },
    signers: await store.signers.list(),
    servers: await store.servers.all(),
    policies: await store.policies.all(),
    mandates: await store.mandates.all(),
    people: await store.people.all(),
    keys: await store.keys.all(),
    keyIds: new Set((await db.query.selectFrom('key_names').select('id').execute()).map(({ id }) => id)),
    meters: meters.map(({ account_id, meter }) => [account_id, JSON.parse(meter)]),
    settings: await db.query.selectFrom('settings').selectAll().execute(),
    toolPins: await db.query.selectFrom('tool_pins').selectAll().execute(),
  }
}

async function signatureAt({ db }: Store, chain: ChainBounds, seq: number): Promise<string | undefined> {
  const select = db.query.selectFrom('records').select('signature').where('id', '=', recordId(chain.id, seq))
  return (await select.executeTakeFirst())?.signature
}

/** Whether the outgoing store is only an earlier state of the backup, as an old copy that was put back is. */
export async function isOlderThan(backup: Store, outgoing: Outgoing): Promise<boolean> {
  const chains = await readChains(backup.db)
  for (const { node_id, last, signature } of outgoing.chains) {
    const chain = chains.find((chain) => chain.node_id === node_id)
    if (!chain || (last >= chain.first && signature !== (await signatureAt(backup, chain, last)))) return false
  }
  const length = (chains: ChainBounds[]): number => chains.reduce((sum, { last }) => sum + last, 0)
  return length(outgoing.chains) < length(chains)
}
