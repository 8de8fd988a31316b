import { Problem } from '../../problem.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import { FIRST_PREV } from '../../receipts/record.ts'
import type { Transaction } from '../db/engine.ts'
import { IDS_PER_CHAIN, type Schema } from '../db/schema.ts'
import type { SigningKey } from '../vault/signing-key.ts'
import { Chain, type Head } from './chain.ts'
import { type SelectedRecord, signedText, toRecordRow } from './record-rows.ts'

type ChainRow = Schema['chains']

const FIRST_ID = `(SELECT id * ${IDS_PER_CHAIN} FROM chains WHERE node_id = ?)`
/** Takes the node's id twice. */
export const SELECT_HEAD: string = `
  SELECT id, signature FROM records WHERE id > ${FIRST_ID} AND id < ${FIRST_ID} + ${IDS_PER_CHAIN} ORDER BY id DESC LIMIT 1`

const SELECT_RECORD = `
  SELECT *, (SELECT public_key FROM signers WHERE id = signer_id) AS signer,
    (SELECT policy FROM rule_sets WHERE id = rule_set_id) AS policy
  FROM records WHERE id = ?`

const ADD_CHAIN =
  'INSERT INTO chains VALUES ((SELECT coalesce(max(id) + 1, 0) FROM chains), ?, 0, 0) ON CONFLICT DO NOTHING'

const findAndLock = async (tx: Transaction, nodeId: string): Promise<ChainRow | undefined> =>
  (await tx.all<ChainRow>(`SELECT * FROM chains WHERE node_id = ? ${tx.forUpdate}`, nodeId))[0]

/** Nobody else appends to the chain until the transaction ends. A node's first use starts its chain. */
export async function lockChain(tx: Transaction, nodeId: string): Promise<ChainRow> {
  for (; ; tx.defer(ADD_CHAIN, nodeId)) {
    const row = await findAndLock(tx, nodeId)
    if (row) return row
  }
}

/** Opens chains for appending. It remembers their heads, and trusts each only while the store has the same one. */
export class ChainHeads {
  readonly #signingKey: SigningKey
  readonly #storeName: string
  readonly #heads = new Map<string, Head>()

  constructor(signingKey: SigningKey, storeName: string) {
    this.#signingKey = signingKey
    this.#storeName = storeName
  }

  /** `knownSeq` is how far the chain is known to have reached. */
  async open(tx: Transaction, nodeId: string, knownSeq: number): Promise<Chain> {
    const [row, [last], signer] = await Promise.all([
      findAndLock(tx, nodeId),
      tx.all<{ id: number; signature: string }>(SELECT_HEAD, nodeId, nodeId),
      this.#signingKey.current(tx),
    ])
    if (!row) return lockChain(tx, nodeId).then(() => this.open(tx, nodeId, knownSeq))
    let head = this.#heads.get(nodeId)
    if (!head || head.signature !== last?.signature) head = await this.#readHead(tx, nodeId, last?.id)
    if (head.seq < knownSeq)
      throw wentBack(this.#storeName, `its ledger ends at record ${head.seq}, but once reached ${knownSeq}`)
    this.#heads.set(nodeId, head)
    return new Chain(row, head, signer)
  }

  async #readHead(tx: Transaction, nodeId: string, id: number | undefined): Promise<Head> {
    const [selected] = id === undefined ? [] : await tx.all<SelectedRecord>(SELECT_RECORD, id)
    if (!selected) return { seq: 0, hash: FIRST_PREV, signature: undefined }
    const row = toRecordRow(selected, nodeId)
    const signedBytes = Buffer.from(signedText(row))
    // Linking to an edited row would put our signature behind the edit.
    if (!nodeCrypto.verify(signedBytes, row.signature, row.signer)) {
      const remedy = 'keep the store and run "sablegw restore" with a backup'
      throw new Problem(
        'unavailable',
        `Record ${row.seq} in ${this.#storeName} does not match its signature; ${remedy}.`,
      )
    }
    return { seq: row.seq, hash: nodeCrypto.sha256(signedBytes), signature: row.signature }
  }
}

export function wentBack(storeName: string, sign: string): Problem {
  const cause = `The store ${storeName} is an older copy: ${sign}`
  const risk = 'Serving from it could revive revoked keys and spent budgets'
  return new Problem(
    'unavailable',
    `${cause}. ${risk}; put the newer one back, or run "sablegw restore" with a backup or this copy.`,
  )
}
