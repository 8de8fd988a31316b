import type { VNode } from 'preact'
import type { KillSwitchView } from '../../admin/kill-switch.ts'
import { send } from '../api.ts'
import { shortTime } from '../format.ts'
import { useMe } from '../me.ts'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { Confirm } from '../ui/form-dialog.tsx'
import { Failure, Notice } from '../ui/notice.tsx'
import { Name } from '../ui/text.tsx'
import { useAction } from '../use-action.ts'

const setPaused = (paused: boolean): Promise<unknown> => send('POST', 'kill-switch', { paused })

export function PauseButton(): VNode {
  const [dialog, show] = useDialog()
  const confirm = (close: () => void): VNode => (
    <Confirm title="Pause every call?" verb="Pause" work={() => setPaused(true)} onClose={close}>
      Every agent is refused, and the calls in flight are cut short, until you resume.
    </Confirm>
  )
  return (
    <>
      <Button label="Pause all" icon="pause" kind="danger" onClick={() => show(confirm)} />
      {dialog}
    </>
  )
}

export function PausedNotice({ state }: { state: KillSwitchView }): VNode {
  const action = useAction()
  const { isAdmin } = useMe()
  return (
    <>
      <Notice
        tone="warn"
        action={
          isAdmin && (
            <Button
              label="Resume"
              action={action}
              meaning="paused"
              onClick={() => action.run(() => setPaused(false))}
            />
          )
        }
      >
        <strong>The gateway is paused.</strong> Every call is refused, since {shortTime(state.paused_at as string)} (by{' '}
        <Name of={state.paused_by as string} />
        ).
      </Notice>
      <Failure error={action.error} />
    </>
  )
}
