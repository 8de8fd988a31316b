import type { ComponentChildren, VNode } from 'preact'
import { useState } from 'preact/hooks'
import { send } from '../api.ts'
import { useMe } from '../me.ts'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { Confirm, type Editing } from '../ui/form-dialog.tsx'
import { Failure, Notice, Warnings } from '../ui/notice.tsx'
import { Card, Page } from '../ui/page.tsx'
import { type Fact, Facts, Name } from '../ui/text.tsx'
import { useAction } from '../use-action.ts'
import { type Limited, limitFacts, Standing } from './limits.tsx'

interface Props {
  of: Limited
  /** The page of the list, which is also the API's path. */
  back: [page: string, label: string]
  error?: Error
  access: Fact[]
  editor(editing: Editing): VNode
  revoking: string
  link?: VNode
  /** Beside Edit and Revoke. */
  action?: ComponentChildren
  children: ComponentChildren
}

/** The page of one key or mandate. */
export function LimitedPage({ of, back, error, access, editor, revoking, link, action, children }: Props): VNode {
  const path = `${back[0]}/${of.id}`
  const [saved, setSaved] = useState<{ warnings?: string[] }>()
  const [dialog, show] = useDialog()
  const { isAdmin, role } = useMe()
  const resetting = useAction()
  const revoke = (close: () => void): VNode => (
    <Confirm title={`Revoke ${of.name}?`} verb="Revoke" work={() => send('DELETE', path)} onClose={close}>
      {revoking} This cannot be undone.
    </Confirm>
  )
  const actions = of.status !== 'revoked' && role !== 'auditor' && (
    <>
      {isAdmin && <Button label="Edit" onClick={() => show((onClose) => editor({ onSaved: setSaved, onClose }))} />}
      {action}
      <Button label="Revoke" kind="danger" onClick={() => show(revoke)} />
    </>
  )
  const reset = isAdmin && (
    <Button label="Reset" action={resetting} onClick={() => resetting.run(() => send('POST', `${path}/reset`))} />
  )
  return (
    <Page
      title={of.name}
      back={back}
      badge={<Standing of={of} />}
      about={<span class="mono">{of.id}</span>}
      actions={actions}
    >
      <Failure error={error ?? resetting.error} />
      <Warnings of={saved?.warnings} />
      {of.breaker_open && of.status === 'active' && (
        <Notice tone="warn" action={reset}>
          It spent too fast, so the circuit breaker opened. Calls are refused until an admin resets it.
        </Notice>
      )}
      {of.status_reason && !(of.breaker_open && of.status === 'active') && (
        <Notice tone="warn">
          <Name of={of.status_reason} />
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
