import { Problem } from '../../problem.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import type { ExportHeader } from '../../receipts/record.ts'
import { isoTime, NODE_ID } from '../../store/ledger/record-rows.ts'
import type { RecordFilter, RecordQuery, StoredRecord } from '../../store/ledger/records.ts'
import type { Store } from '../../store/store.ts'
import { canonicalText } from '../../wire/canonical.ts'

export interface Export {
  header: ExportHeader
  /** The header's line, then the records', in small batches. */
  chunks: AsyncGenerator<string>
}

const linesOf = (step: StoredRecord[]): string => `${step.map(({ text }) => text).join('\n')}\n`

/** Reads the ledger twice, since the first line signs a digest of the rest. Progress runs from 0 to 1. */
export async function exportReceipts(
  store: Store,
  filter: RecordFilter,
  onProgress: (fraction: number) => void = () => {},
): Promise<Export> {
  const { first, last } = await store.records.bounds()
  const query: RecordQuery = { filter, after: first - 1, before: last + 1 }
  const digest = nodeCrypto.hasher()
  const contents: Pick<ExportHeader, 'count' | 'first_seq' | 'last_seq'> = { count: 0, first_seq: null, last_seq: null }
  for await (const step of store.records.scan(query)) {
    digest.update(linesOf(step))
    contents.count += step.length
    contents.first_seq ??= (step[0] as StoredRecord).seq
    contents.last_seq = (step.at(-1) as StoredRecord).seq
    onProgress((contents.last_seq - first) / (last - first + 1) / 2)
  }
  const header = await signHeader(store, { ...contents, filter: describeFilter(filter), digest: digest.hex() })

  async function* chunks(): AsyncGenerator<string> {
    yield `${canonicalText(header)}\n`
    let written = 0
    for await (const step of store.records.scan(query)) {
      yield linesOf(step)
      written += step.length
      onProgress(0.5 + written / header.count / 2)
    }
    if (written !== header.count) throw new Problem('conflict', 'The ledger was pruned meanwhile; export it again.')
  }
  return { header, chunks: chunks() }
}

function describeFilter(filter: RecordFilter): ExportHeader['filter'] {
  const given = Object.entries(filter).filter(([, value]) => value !== undefined)
  if (given.length === 0) return null
  return Object.fromEntries(given.map(([name, value]) => [name, typeof value === 'number' ? isoTime(value) : value]))
}

type Contents = Pick<ExportHeader, 'count' | 'first_seq' | 'last_seq' | 'filter' | 'digest'>

async function signHeader(store: Store, contents: Contents): Promise<ExportHeader> {
  const { publicKey: signer, sign } = await store.signers.current()
  const header = { kind: 'export' as const, node_id: NODE_ID, ...contents, created_at: isoTime(Date.now()), signer }
  return { ...header, signature: sign(Buffer.from(canonicalText(header))) }
}
