import type { VNode } from 'preact'
import { useEffect, useMemo, useState } from 'preact/hooks'
import type { ApprovalDetail, WaitingApproval } from '../../gateway/approvals/waiting.ts'
import { indentJson } from '../../wire/indent-json.ts'
import { printableLines } from '../../wire/printable.ts'
import { request, send } from '../api.ts'
import { count, duration } from '../format.ts'
import { Button } from '../ui/button.tsx'
import { Failure } from '../ui/notice.tsx'
import { Badge, Facts, Name, NameLink } from '../ui/text.tsx'
import { useAction } from '../use-action.ts'

/** Larger arguments are fetched only when asked for. */
const SHOWN_AT_ONCE_BYTES = 64 * 1024
/** A card that has just appeared or moved may be under a finger that was aiming at another. */
const STEADY_AFTER_MS = 700

function TimeLeft({ until }: { until: string }): VNode {
  const [now, setNow] = useState(Date.now)
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000)
    return () => clearInterval(timer)
  }, [])
  return <Badge tone="warn">{duration(Date.parse(until) - now)} left</Badge>
}

export function WaitingCall({ call, place }: { call: WaitingApproval; place: number }): VNode {
  const path = `approvals/${call.id}`
  const [detail, setDetail] = useState<ApprovalDetail>()
  const [steadyAt, setSteadyAt] = useState<number>()
  const reading = useAction()
  const deciding = useAction()
  const read = (): Promise<void> => reading.run(async () => setDetail(await (await request('GET', path)).json()))
  const decide = (verb: string): Promise<void> => deciding.run(() => send('POST', `${path}/${verb}`))
  const text = useMemo(() => detail && printableLines(indentJson(detail.arguments_json)), [detail])
  const isSmall = call.args_len <= SHOWN_AT_ONCE_BYTES

  useEffect(() => {
    if (isSmall) void read()
  }, [])

  useEffect(() => {
    const timer = setTimeout(() => setSteadyAt(place), STEADY_AFTER_MS)
    return () => clearTimeout(timer)
  }, [place])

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
          ['Key', <NameLink key="key" page="keys" id={call.key_id} name={call.key_name} />],
          ['Server', <Name key="server" of={call.server_name} />],
          ['Run', call.run_id && <NameLink page="runs" id={call.run_id} />],
          ['Why', <Name key="why" of={call.reason} />],
        ]}
      />
      <div class="card-body stack tight">
        <h3 class="label">Arguments</h3>
        {text !== undefined && <pre>{text}</pre>}
        {!detail && (!isSmall || reading.error) && (
          <Button label={`Show all ${count(call.args_len)} bytes`} onClick={read} />
        )}
      </div>
      <div class="card-foot">
        <Failure error={deciding.error ?? reading.error} />
        <Button label="Deny" icon="close" kind="danger" disabled={steadyAt !== place} onClick={() => decide('deny')} />
        <Button
          label="Approve"
          icon="check"
          kind="primary"
          disabled={steadyAt !== place || !detail}
          onClick={() => decide('approve')}
        />
      </div>
    </article>
  )
}
