import { Problem } from '../../problem.ts'
import { blockDigest } from '../../receipts/fingerprint.ts'
import { nodeCrypto } from '../../receipts/node-crypto.ts'
import { BLOCK_RECORDS, type ExportHeader } from '../../receipts/record.ts'
import { type ChainBounds, wholeChain } from '../../store/ledger/chain-bounds.ts'
import { namesOf } from '../../store/ledger/names.ts'
import type { RecordFilter } from '../../store/ledger/record-filter.ts'
import { isoTime, type RecordRow, recordText } from '../../store/ledger/record-rows.ts'
import type { Store } from '../../store/store.ts'
import { canonicalText } from '../../wire/canonical.ts'
import { proveRange } from './export-range.ts'
import { idsIn } from './names.ts'

export interface Export {
  /** One for each chain. */
  headers: ExportHeader[]
  /** Each header's line and then its records', in small batches. */
  chunks: AsyncGenerator<string>
}

type Contents = Pick<ExportHeader, 'count' | 'first_seq' | 'last_seq' | 'digest' | 'names' | 'blocks'>

const linesOf = (rows: RecordRow[]): string => `${rows.map(recordText).join('\n')}\n`

/** Reads the ledger twice, since a header signs a digest of what follows it. Progress runs from 0 to 1. */
export async function exportReceipts(
  store: Store,
  filter: RecordFilter,
  onProgress: (fraction: number) => void = () => {},
): Promise<Export> {
  const chains = await chainsToExport(store, filter.node_id)
  const size = chains.reduce((sum, { first, last }) => sum + last - first + 1, 0)
  let read = 0
  async function* rowsOf(chain: ChainBounds): AsyncGenerator<RecordRow[]> {
    for await (const rows of store.records.scan(wholeChain(chain), filter)) {
      yield rows
      onProgress((read + (rows.at(-1) as RecordRow).seq - chain.first) / size / 2)
    }
    read += chain.last - chain.first + 1
  }

  const shared = {
    kind: 'export' as const,
    filter: describeFilter(filter),
    created_at: isoTime(Date.now()),
    chains: chains.length > 1 ? chains.map(({ node_id }) => node_id) : undefined,
  }
  const isRange =
    shared.filter !== null && Object.keys(shared.filter).every((name) => name === 'since' || name === 'until')
  const { publicKey: signer, sign } = await store.signers.current()
  const headers: ExportHeader[] = []
  for (const chain of chains) {
    const contents = await describeContents(store, rowsOf(chain))
    const range = isRange ? await proveRange(store, chain, filter, contents) : undefined
    const header = { ...shared, node_id: chain.node_id, ...contents, range, signer }
    headers.push({ ...header, signature: sign(Buffer.from(canonicalText(header))) })
  }

  async function* chunks(): AsyncGenerator<string> {
    for (const [index, header] of headers.entries()) {
      yield `${canonicalText(header)}\n`
      let written = 0
      for await (const rows of rowsOf(chains[index] as ChainBounds)) {
        yield linesOf(rows)
        written += rows.length
      }
      if (written !== header.count) throw new Problem('conflict', 'The ledger was pruned meanwhile; export it again.')
    }
  }
  return { headers, chunks: chunks() }
}

/** An empty ledger still gets a header. */
async function chainsToExport(store: Store, nodeId: string | undefined): Promise<ChainBounds[]> {
  const chains = (await store.records.chains(nodeId)).filter(({ last }) => last > 0)
  const empty = { id: 0, node_id: nodeId ?? store.nodeId, pruned_through: 0, summed_through: 0, first: 1, last: 0 }
  return chains.length > 0 ? chains : [empty]
}

async function describeContents(store: Store, steps: AsyncIterable<RecordRow[]>): Promise<Contents> {
  const contents: Pick<Contents, 'count' | 'first_seq' | 'last_seq'> = { count: 0, first_seq: null, last_seq: null }
  const digest = nodeCrypto.hasher()
  const [ids, policies] = [new Set<string | null | undefined>(), new Set<string | null>()]
  const [blocks, signatures]: [string[], string[]] = [[], []]
  for await (const rows of steps) {
    digest.update(linesOf(rows))
    for (const row of rows) {
      contents.count++
      contents.first_seq ??= row.seq
      contents.last_seq = row.seq
      for (const id of idsIn(row.kind === 'mcp_call' ? row : JSON.parse(row.detail as string))) ids.add(id)
      policies.add(row.policy)
      if (signatures.push(row.signature) === BLOCK_RECORDS) blocks.push(blockDigest(nodeCrypto, signatures.splice(0)))
    }
  }
  for (const policy of policies) ids.add(policy && JSON.parse(policy).id)
  if (signatures.length > 0) blocks.push(blockDigest(nodeCrypto, signatures))
  return {
    ...contents,
    digest: digest.hex(),
    names: await namesOf(store, ids),
    blocks: blocks.length > 1 ? blocks : undefined,
  }
}

function describeFilter({ delegated_ids, ...filter }: RecordFilter): ExportHeader['filter'] {
  const given = Object.entries({ ...filter, delegated: delegated_ids && 'true' }).filter(
    ([, value]) => value !== undefined,
  )
  if (given.length === 0) return null
  return Object.fromEntries(
    given.map(([name, value]) => [name, typeof value === 'number' ? isoTime(value) : (value as string)]),
  )
}
