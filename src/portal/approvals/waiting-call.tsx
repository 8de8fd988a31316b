import type { VNode } from 'preact'
import { useEffect, useMemo, useState } from 'preact/hooks'
import type { ApprovalDetail, DecidedApproval, WaitingApproval } from '../../gateway/approvals/waiting.ts'
import { indentJson } from '../../wire/indent-json.ts'
import { printableLines } from '../../wire/printable.ts'
import { type ApiFailure, gatewayNow, request, send } from '../api.ts'
import { count, duration } from '../format.ts'
import { useMe } from '../me.ts'
import { Button } from '../ui/button.tsx'
import { More, type Option, SelectField, TextField } from '../ui/fields.tsx'
import { Failure } from '../ui/notice.tsx'
import { Badge, Facts, Name, NameLink } from '../ui/text.tsx'
import { type Action, useAction } from '../use-action.ts'
import type { Outcome } from './outcome.tsx'

/** Larger arguments are fetched only when asked for. */
const SHOWN_AT_ONCE_BYTES = 64 * 1024
const ANSWER_WITHIN_MS = 15_000

const STANDING: Option[] = [
  ['', 'This call only'],
  ['600', 'This tool, for 10 minutes'],
  ['3600', 'This tool, for an hour'],
  ['28800', 'This tool, for 8 hours'],
]

export function TimeLeft({ until }: { until: string }): VNode {
  const [now, setNow] = useState(gatewayNow)
  useEffect(() => {
    const timer = setInterval(() => setNow(gatewayNow()), 1000)
    return () => clearInterval(timer)
  }, [])
  return <Badge tone="warn">{duration(Date.parse(until) - now)} left</Badge>
}

interface Props {
  call: WaitingApproval
  /** Changes whenever the card may have moved under a finger that was aiming at another. */
  place: string
  onOutcome(outcome: Outcome): void
}

export function WaitingCall({ call, place, onOutcome }: Props): VNode {
  const path = `approvals/${call.id}`
  const { isAdmin, person } = useMe()
  const [detail, setDetail] = useState<ApprovalDetail>()
  const [seconds, setSeconds] = useState('')
  const [reason, setReason] = useState('')
  const [reading, approving, denying] = [useAction(), useAction(), useAction()]
  const read = (): Promise<void> => reading.run(async () => setDetail(await (await request('GET', path)).json()))
  const text = useMemo(() => detail && printableLines(indentJson(detail.arguments_json)), [detail])
  const isSmall = call.args_len <= SHOWN_AT_ONCE_BYTES
  const isOwn = !isAdmin && call.owner_id === person?.id

  useEffect(() => {
    if (isSmall) void read()
  }, [])

  const decide = (action: Action, verb: 'approve' | 'deny', body: object): Promise<void> =>
    action.run(() =>
      send<DecidedApproval>('POST', `${path}/${verb}`, body, { signal: AbortSignal.timeout(ANSWER_WITHIN_MS) }).then(
        (decided) => onOutcome({ decided }),
        (error: ApiFailure) => {
          onOutcome({ call, verb, error })
          throw error
        },
      ),
    )

  return (
    <article class="card waiting">
      <div class="card-head">
        <h2>
          <Name of={call.tool} mono />
        </h2>
        <TimeLeft until={call.expires_at} />
      </div>
      <Facts
        facts={[
          [
            'Key',
            <div key="key" class="row">
              {isAdmin ? <NameLink page="keys" id={call.key_id} name={call.key_name} /> : <Name of={call.key_name} />}
              {call.root_name && <Badge tone="warn">Named by an agent</Badge>}
            </div>,
          ],
          ['Owner', call.owner_name && <Name of={call.owner_name} />],
          ['Server', <Name key="server" of={call.server_name} />],
          ['Run', call.run_id && <NameLink page="runs" id={call.run_id} />],
          ['Why', <Name key="why" of={call.reason} />],
        ]}
      />
      <div class="card-body stack tight">
        <h3 class="label">Arguments</h3>
        {text !== undefined && <pre>{text}</pre>}
        {!detail && (!isSmall || reading.error) && (
          <Button label={`Show all ${count(call.args_len)} bytes`} action={reading} onClick={read} />
        )}
        {!isOwn && (
          <More label={call.can_stand ? 'Approve for a while, or deny with a reason' : 'Deny with a reason'}>
            {call.can_stand && (
              <SelectField
                label="Approve"
                name="for_seconds"
                hint="For a while, the key may call it with any arguments that its rules permit."
                options={STANDING}
                chosen={seconds}
                onChange={setSeconds}
              />
            )}
            <TextField
              label="Reason for a denial"
              name="reason"
              maxLength={500}
              hint="The agent is told this, and the ledger keeps it."
              onInput={({ currentTarget }) => setReason(currentTarget.value)}
            />
          </More>
        )}
      </div>
      <div class="card-foot">
        <Failure error={reading.error} />
        {isOwn ? (
          <span class="muted">This call is of your own key, so someone else must decide it.</span>
        ) : (
          <>
            <Button
              label="Deny"
              icon="close"
              kind="danger"
              disabled={approving.state === 'pending'}
              action={denying}
              meaning={place}
              onClick={() => decide(denying, 'deny', { reason })}
            />
            <Button
              label={seconds ? `Approve for ${duration(Number(seconds) * 1000)}` : 'Approve'}
              icon={seconds ? undefined : 'check'}
              kind="primary"
              disabled={!detail || denying.state === 'pending'}
              action={approving}
              meaning={place}
              onClick={() => decide(approving, 'approve', { for_seconds: Number(seconds) || undefined })}
            />
          </>
        )}
      </div>
    </article>
  )
}
