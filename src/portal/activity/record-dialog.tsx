import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { showReceipt } from '../../admin/ledger/receipts.ts'
import type { Answer } from '../api.ts'
import { saveFile } from '../download.ts'
import { count } from '../format.ts'
import { Button } from '../ui/button.tsx'
import { Copyable } from '../ui/copyable.tsx'
import { Dialog } from '../ui/dialog.tsx'
import { More, TextField, textOf } from '../ui/fields.tsx'
import { Failure } from '../ui/notice.tsx'
import { Loading } from '../ui/page.tsx'
import { Badge, Facts, Name } from '../ui/text.tsx'
import { useQuery } from '../use-query.ts'
import { useVerifier, Verification } from '../verify/verification.tsx'
import { gistOf } from './gist.ts'
import { recordFacts } from './record-facts.tsx'
import { RulesInForce, type StoredRules } from './rules-in-force.tsx'

type Shown = Answer<typeof showReceipt>

function Record({ shown }: { shown: Shown }): VNode {
  const { receipt, rules, names } = shown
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
        <Facts facts={recordFacts(receipt, names)} />
        {rules !== null && (
          <More label={`The rules that it was ${receipt.kind === 'mcp_refusal' ? 'refused' : 'made'} under`}>
            <RulesInForce rules={rules as StoredRules} tool={receipt.tool} names={names} />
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

/** `id` is a request id, a `seq` or `NODE:SEQ`. */
export function RecordDialog({ id, onClose }: { id: string; onClose(): void }): VNode {
  const query = useQuery<Shown>(`receipts/${encodeURIComponent(id)}`)
  return (
    <Dialog title={query.data ? `Record ${count(query.data.receipt.seq)}` : 'Record'} onClose={onClose}>
      {query.data ? (
        <Record shown={query.data} />
      ) : (
        <div class="dialog-body">{query.error ? <Failure error={query.error} /> : <Loading />}</div>
      )}
    </Dialog>
  )
}

export function FindRecord({ onClose }: { onClose(): void }): VNode {
  const [id, setId] = useState<string>()
  if (id) return <RecordDialog id={id} onClose={onClose} />

  function find(event: Event): void {
    event.preventDefault()
    // A number may be copied from a page, which groups its digits.
    setId(textOf(new FormData(event.currentTarget as HTMLFormElement), 'id').replaceAll(',', ''))
  }
  return (
    <Dialog title="Go to a record" onClose={onClose}>
      <form onSubmit={find}>
        <div class="dialog-body">
          <TextField label="Its number or request id" name="id" required hint="An agent’s receipt holds both." />
        </div>
        <div class="dialog-foot">
          <Button label="Show" kind="primary" />
        </div>
      </form>
    </Dialog>
  )
}
