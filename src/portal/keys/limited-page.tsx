import type { ComponentChildren, VNode } from 'preact'
import { useState } from 'preact/hooks'
import { send } from '../api.ts'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { Confirm } from '../ui/form-dialog.tsx'
import { Failure, Notice, Warnings } from '../ui/notice.tsx'
import { Card, Page } from '../ui/page.tsx'
import { type Fact, Facts } from '../ui/text.tsx'
import { useAction } from '../use-action.ts'
import { type Limited, limitFacts, Standing } from './limits.tsx'

export interface Editing {
  onSaved(warnings: string[]): void
  onClose(): void
}

interface Props {
  of: Limited
  /** The page of the list, which is also the API's path. */
  back: [page: string, label: string]
  error?: Error
  access: Fact[]
  editor(editing: Editing): VNode
  revoking: string
  link?: VNode
  children: ComponentChildren
}

/** The page of one key or mandate. */
export function LimitedPage({ of, back, error, access, editor, revoking, link, children }: Props): VNode {
  const path = `${back[0]}/${of.id}`
  const [warnings, setWarnings] = useState<string[]>([])
  const [dialog, show] = useDialog()
  const resetting = useAction()
  const revoke = (close: () => void): VNode => (
    <Confirm title={`Revoke ${of.name}?`} verb="Revoke" work={() => send('DELETE', path)} onClose={close}>
      {revoking} This cannot be undone.
    </Confirm>
  )
  const actions = of.status !== 'revoked' && (
    <>
      <Button label="Edit" onClick={() => show((onClose) => editor({ onSaved: setWarnings, onClose }))} />
      <Button label="Revoke" kind="danger" onClick={() => show(revoke)} />
    </>
  )
  const reset = <Button label="Reset" onClick={() => resetting.run(() => send('POST', `${path}/reset`))} />
  return (
    <Page
      title={of.name}
      back={back}
      badge={<Standing of={of} />}
      about={<span class="mono">{of.id}</span>}
      actions={actions}
    >
      <Failure error={error ?? resetting.error} />
      <Warnings of={warnings} />
      {of.breaker_open && of.status === 'active' && (
        <Notice tone="warn" action={reset}>
          It spent too fast, so the circuit breaker opened. Calls are refused until you reset it.
        </Notice>
      )}
      <div class="columns">
        <Card title="Limits" action={link}>
          <Facts facts={limitFacts(of)} />
        </Card>
        <Card title="Access">
          <Facts facts={access} />
        </Card>
      </div>
      {children}
      {dialog}
    </Page>
  )
}
