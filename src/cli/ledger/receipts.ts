import { listReceipts, showReceipt } from '../../admin/ledger/receipts.ts'
import { formatUsd } from '../../policy/money.ts'
import type { LedgerRecord } from '../../receipts/record.ts'
import { type Command, command } from '../frame/command.ts'
import { note, table } from '../terminal/output.ts'
import { CSV_FLAG, csv, refuseCsvWithJson } from './csv.ts'
import { RECORD_FILTER_FLAGS, valuesOf } from './flags.ts'

const LIST_FLAGS = {
  ...RECORD_FILTER_FLAGS,
  limit: { type: 'string', valueHint: 'N', description: 'How many to show (50; at most 1000)' },
  before: { type: 'string', valueHint: 'SEQ', description: 'Only records before this one' },
  after: { type: 'string', valueHint: 'SEQ', description: 'Only records after this one, oldest first' },
} as const

/** What a record is about, and how it ended. */
function gist(record: LedgerRecord): [what: string, outcome: string] {
  switch (record.kind) {
    case 'mcp_call':
      return [record.tool, record.status]
    case 'mcp_read':
      return [record.method, record.status]
    case 'mcp_refusal':
      return [
        record.tool ?? record.host ?? record.method ?? '',
        record.code + (record.count ? ` ×${record.count}` : ''),
      ]
    case 'approval':
      return [record.tool ?? '', record.decision]
    case 'tool_change':
      return [record.tool ?? '', 'changed']
    case 'admin':
      return [record.action, `by ${record.actor}`]
    case 'run':
      return [record.agent, record.event]
    case 'prune':
      return [`through record ${record.through_seq}`, `by ${record.actor}`]
    case 'restore':
      return [`from record ${record.backup_seq}`, `by ${record.actor}`]
  }
}

function recordTable(records: LedgerRecord[], names: Record<string, string>): string {
  const named = (id = ''): string => names[id] ?? id
  const hasSeveralNodes = records.some(({ node_id }) => node_id !== records[0]?.node_id)
  const rows = records.map((record) => [
    hasSeveralNodes ? `${record.node_id}:${record.seq}` : record.seq,
    record.created_at.slice(0, 19).replace('T', ' '),
    record.kind,
    named(record.key_id),
    named(record.server_id),
    ...gist(record),
    ...(record.kind === 'mcp_call' ? [formatUsd(record.cost_micro_usd), `${record.latency_ms} ms`] : []),
  ])
  return table([['SEQ', 'TIME (UTC)', 'KIND', 'KEY', 'SERVER', 'WHAT', 'OUTCOME', 'COST', 'LATENCY'], ...rows])
}

const CSV_COLUMNS =
  `seq created_at kind key server what outcome cost_micro_usd latency_ms count person run_id request_id
  key_id server_id node_id`.split(/\s+/)

function recordCsv(records: LedgerRecord[], names: Record<string, string>): string {
  const rows = records.map((record) => {
    const [what, outcome] = gist(record)
    const [key, server, person] = [record.key_id, record.server_id, record.person_id].map((id = '') => names[id])
    return { ...record, key, server, person, what, outcome: 'code' in record ? record.code : outcome }
  })
  return csv(CSV_COLUMNS, rows)
}

export const list: Command = command({
  args: { ...LIST_FLAGS, csv: CSV_FLAG },
  async run({ args, json, admin, show }) {
    refuseCsvWithJson(args.csv, json)
    const page = await listReceipts(await admin(), valuesOf(LIST_FLAGS, args))
    show(page, ({ data, names }) => {
      if (args.csv) return recordCsv(data, names)
      return data.length === 0 ? 'No records.' : recordTable(data, names)
    })
    if (json || !page.has_more) return
    note(`For more, add ${page.next_before === null ? `--after ${page.next_after}` : `--before ${page.next_before}`}.`)
  },
})

export const show: Command = command({
  args: { id: { type: 'positional', description: "The record's request_id, its seq, or NODE:SEQ" } },
  async run({ args, admin, show }) {
    show(await showReceipt(await admin(), { id: args.id }), ({ receipt, rules, names }) => {
      const parts = [recordTable([receipt], names), JSON.stringify(receipt, null, 2)]
      if (rules !== null) parts.push(`The rules that it was made under:\n${JSON.stringify(rules, null, 2)}`)
      return parts.join('\n\n')
    })
  },
})

export const signer: Command = command({
  async run({ admin, show }) {
    const { store } = await admin()
    show({ signer: (await store.signers.current()).publicKey }, ({ signer }) => signer)
  },
})
