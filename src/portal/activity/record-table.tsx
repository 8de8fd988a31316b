import type { VNode } from 'preact'
import type { listReceipts } from '../../admin/ledger/receipts.ts'
import { formatUsd } from '../../policy/money.ts'
import type { LedgerRecord } from '../../receipts/record.ts'
import type { Answer } from '../api.ts'
import { latency, longTime, shortTime } from '../format.ts'
import { useDialog } from '../ui/dialog.tsx'
import { type Column, Table } from '../ui/table.tsx'
import { Badge, Name } from '../ui/text.tsx'
import { gistOf } from './gist.ts'
import { RecordDialog } from './record-dialog.tsx'

export type RecordPage = Answer<typeof listReceipts>

/** A `timeline` joins the rows with a line. A `brief` table leaves out latency and cost. */
export function RecordTable({ page, form }: { page: RecordPage; form?: 'timeline' | 'brief' }): VNode {
  const [dialog, show] = useDialog()
  const nameOf = (id: string | undefined): string => (id ? (page.names[id] ?? id) : '')

  function subject(record: LedgerRecord): VNode {
    const { name, title, actor, subject, changed } = gistOf(record)
    const parties = nameOf(subject) || [nameOf(record.key_id), nameOf(record.server_id)].filter(Boolean).join(' → ')
    return (
      <>
        <button
          type="button"
          class="link"
          onClick={() => show((close) => <RecordDialog id={`${record.node_id}:${record.seq}`} onClose={close} />)}
        >
          <Name of={name || title || 'Request'} mono={Boolean(name)} />
        </button>
        <small>
          <Name of={[parties, changed, actor && `by ${actor}`].filter(Boolean).join(' · ')} />
        </small>
      </>
    )
  }

  const columns: Column<LedgerRecord>[] = [
    {
      label: 'Time',
      class: 'time wide-only',
      cell: ({ created_at }) => (
        <time dateTime={created_at} title={longTime(created_at)}>
          {shortTime(created_at)}
        </time>
      ),
    },
    { label: 'What', class: 'subject', cell: subject },
    { label: 'Outcome', class: 'outcome', cell: (record) => <Outcome of={record} /> },
    {
      label: 'Latency',
      class: 'narrow number wide-only',
      cell: (record) => 'latency_ms' in record && latency(record.latency_ms),
    },
    {
      label: 'Cost',
      class: 'narrow number wide-only',
      cell: (record) => record.kind === 'mcp_call' && formatUsd(record.cost_micro_usd),
    },
  ]
  return (
    <div class={form}>
      <Table
        columns={form === 'brief' ? columns.slice(0, 3) : columns}
        rows={page.data}
        idOf={({ node_id, seq }) => `${node_id}:${seq}`}
      />
      {dialog}
    </div>
  )
}

function Outcome({ of }: { of: LedgerRecord }): VNode {
  const { tone, outcome } = gistOf(of)
  return (
    <>
      <Badge tone={tone}>{outcome}</Badge>
      <small class="narrow-only">{shortTime(of.created_at)}</small>
    </>
  )
}
