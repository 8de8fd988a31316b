import type { ComponentChildren, VNode } from 'preact'
import { formatUsd } from '../../policy/money.ts'
import type { LedgerRecord, ReceiptExtras } from '../../receipts/record.ts'
import type { Names } from '../../store/ledger/names.ts'
import { count, counted, latency, longTime } from '../format.ts'
import { Chips, type Fact, Name, NameLink } from '../ui/text.tsx'
import { gistOf, settingName } from './gist.ts'

const fingerprint = (fp: string | null, bytes: number): VNode | null =>
  fp === null ? null : (
    <>
      <span class="mono">{fp.slice(0, 16)}…</span> <span class="muted">· {count(bytes)} bytes</span>
    </>
  )

const text = (of: string | undefined): ComponentChildren => of && <Name of={of} />

function extraFacts({ labels, redacted, metered = [] }: ReceiptExtras): Fact[] {
  const found = redacted && `${counted(redacted.count, 'credential')} (${redacted.kinds.join(', ')})`
  return [
    ['Labels', labels?.length && <Chips names={labels} />],
    [redacted?.withheld ? 'Withheld for' : 'Redacted', text(found)],
    ...metered.map(
      ({ path, quantity, cost_micro_usd }): Fact => [
        'Metered',
        text(`${path}: ${quantity ?? 'no valid figure'}, ${formatUsd(cost_micro_usd)}`),
      ],
    ),
  ]
}

/** One setting of a change, as a person would have given it. */
function setting(name: string, value: unknown, names: Names): ComponentChildren {
  if (value === null || (Array.isArray(value) && value.length === 0))
    return value === null && name.startsWith('allowed_') ? 'All' : 'None'
  if (typeof value === 'boolean') return value ? 'Yes' : 'No'
  if (typeof value === 'number') return name.includes('micro_usd') ? formatUsd(value) : count(value)
  if (typeof value === 'string') return <Name of={names[value] ?? value} />
  const isList = Array.isArray(value) && value.every((item) => typeof item === 'string')
  return isList ? <Chips names={value.map((item) => names[item] ?? item)} /> : <Name of={JSON.stringify(value)} mono />
}

const detailFacts = (details: object = {}, names: Names): Fact[] =>
  Object.entries(details).flatMap(([name, value]): Fact[] =>
    name === 'id' ? [] : [[settingName(name), setting(name, value, names)]],
  )

function ownFacts(record: LedgerRecord, names: Names): Fact[] {
  switch (record.kind) {
    case 'mcp_call': {
      const [{ args_fp, args_len }] = record.actions.calls
      return [
        ['Cost', formatUsd(record.cost_micro_usd)],
        ['Latency', latency(record.latency_ms)],
        [record.approval?.standing ? 'Standing approval by' : 'Approved by', text(record.approval?.approved_by)],
        ['Arguments', fingerprint(args_fp, args_len)],
        ['Result', fingerprint(record.result_fp, record.result_len)],
        ...extraFacts(record),
      ]
    }
    case 'mcp_read':
      return [
        ['Of the call', text(record.call_request_id)],
        ['Result', fingerprint(record.result_fp, record.result_len)],
        ...extraFacts(record),
      ]
    case 'mcp_refusal':
      return [['Reason', text(record.reason)]]
    case 'approval':
      return [
        ['Reason', text(record.reason)],
        ['Stands until', record.standing_until && longTime(record.standing_until)],
      ]
    case 'admin':
    case 'run':
      return detailFacts(record.details, names)
    default:
      return []
  }
}

export function recordFacts(record: LedgerRecord, names: Names): Fact[] {
  const { key_id, person_id, server_id, run_id, node_id } = record
  const { actor, subject } = gistOf(record)
  return [
    ['Time', longTime(record.created_at)],
    ['By', text(actor)],
    ['Name', text(subject && (names[subject] ?? subject))],
    ['Key', key_id && <NameLink page="keys" id={key_id} name={names[key_id]} />],
    ['Person', text(person_id && (names[person_id] ?? person_id))],
    ['Server', text(server_id && (names[server_id] ?? server_id))],
    ['Run', run_id && <NameLink page="runs" id={run_id} />],
    ['Node', node_id !== 'gateway' && text(node_id)],
    ...ownFacts(record, names),
  ]
}
