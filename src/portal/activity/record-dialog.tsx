import type { VNode } from 'preact'
import type { showReceipt } from '../../admin/ledger/receipts.ts'
import { formatUsd } from '../../policy/money.ts'
import type { LedgerRecord } from '../../receipts/record.ts'
import type { Answer } from '../api.ts'
import { saveFile } from '../download.ts'
import { count, latency, longTime } from '../format.ts'
import { Button } from '../ui/button.tsx'
import { Copyable } from '../ui/copyable.tsx'
import { Dialog } from '../ui/dialog.tsx'
import { More } from '../ui/fields.tsx'
import { Loaded } from '../ui/page.tsx'
import { Badge, type Fact, Facts, Name, NameLink } from '../ui/text.tsx'
import { useQuery } from '../use-query.ts'
import { useVerifier, Verification } from '../verify/verification.tsx'
import { gistOf } from './gist.ts'
import { RulesInForce, type StoredRules } from './rules-in-force.tsx'

type Shown = Answer<typeof showReceipt>

const fingerprint = (fp: string | null, bytes: number): VNode | null =>
  fp === null ? null : (
    <>
      <span class="mono">{fp.slice(0, 16)}…</span> <span class="muted">· {count(bytes)} bytes</span>
    </>
  )

function ownFacts(record: LedgerRecord): Fact[] {
  if (record.kind === 'mcp_refusal') return [['Reason', <Name key="reason" of={record.reason} />]]
  if (record.kind !== 'mcp_call') return []
  const [{ args_fp, args_len }] = record.actions.calls
  return [
    ['Cost', formatUsd(record.cost_micro_usd)],
    ['Latency', latency(record.latency_ms)],
    ['Approved by', record.approval && <Name of={record.approval.approved_by} />],
    ['Arguments', fingerprint(args_fp, args_len)],
    ['Result', fingerprint(record.result_fp, record.result_len)],
  ]
}

function recordFacts({ receipt, names }: Shown): Fact[] {
  const { key_id, server_id, run_id } = receipt
  const { actor } = gistOf(receipt)
  return [
    ['Time', longTime(receipt.created_at)],
    ['By', actor && <Name of={actor} />],
    ['Key', key_id && <NameLink page="keys" id={key_id} name={names[key_id]} />],
    ['Server', server_id && <Name of={names[server_id] ?? server_id} />],
    ['Run', run_id && <NameLink page="runs" id={run_id} />],
    ...ownFacts(receipt),
  ]
}

function Record({ shown }: { shown: Shown }): VNode {
  const { receipt, rules } = shown
  const { name, title, outcome, tone } = gistOf(receipt)
  const text = JSON.stringify(receipt, null, 2)
  const verifier = useVerifier()
  return (
    <>
      <div class="dialog-body">
        <div class="row spread">
          <h3>
            <Name of={name || title || 'Request'} mono={Boolean(name)} />
          </h3>
          <Badge tone={tone}>{outcome}</Badge>
        </div>
        <Facts facts={recordFacts(shown)} />
        {rules !== null && (
          <More label="The rules that it was made under">
            <RulesInForce rules={rules as StoredRules} />
          </More>
        )}
        <More label="The signed record">
          <Copyable label="record" text={text} />
        </More>
      </div>
      <div class="dialog-foot">
        <Verification of={verifier} />
        <Button
          label="Download"
          icon="download"
          onClick={() => saveFile(`${receipt.request_id}.json`, new Blob([text]))}
        />
        <Button
          label="Verify"
          icon="shield"
          kind="primary"
          onClick={() => verifier.start({ input: new Blob([text]) })}
        />
      </div>
    </>
  )
}

export function RecordDialog({ seq, onClose }: { seq: number; onClose(): void }): VNode {
  const query = useQuery<Shown>(`receipts/${seq}`)
  return (
    <Dialog title={`Record ${count(seq)}`} onClose={onClose}>
      <Loaded query={query}>{(shown) => <Record shown={shown} />}</Loaded>
    </Dialog>
  )
}
