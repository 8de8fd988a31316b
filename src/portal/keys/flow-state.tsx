import type { ComponentChildren, VNode } from 'preact'
import type { KeyView } from '../../admin/keys/view.ts'
import { send } from '../api.ts'
import { useMe } from '../me.ts'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { Confirm } from '../ui/form-dialog.tsx'
import { Card } from '../ui/page.tsx'
import { Facts, Name } from '../ui/text.tsx'

const source = (call: KeyView['seen']['private']): ComponentChildren =>
  call ? <Name of={`${call.server}/${call.tool}`} mono /> : 'Not yet'

/** What a key's family has seen, under the flow rule. */
export function FlowState({ of }: { of: KeyView }): VNode {
  const { seen, effective } = of
  const [dialog, show] = useDialog()
  const confirm = (close: () => void): VNode => (
    <Confirm
      title="Forget what it has seen?"
      verb="Forget"
      work={() => send('POST', `keys/${of.root_id}/reset`)}
      onClose={close}
    >
      Do this once the agent has started a new conversation, since one that goes on still holds those results. It also
      closes the root key’s circuit breaker.
    </Confirm>
  )
  const forget = useMe().isAdmin && (seen.private ?? seen.untrusted) && (
    <Button label="Forget" onClick={() => show(confirm)} />
  )
  const held = effective.flow === 'deny' ? 'Refused' : 'Wait for approval'
  return (
    <Card title="Flow rule" action={forget}>
      <Facts
        facts={[
          ['Private data', source(seen.private)],
          ['Untrusted text', source(seen.untrusted)],
          ['Outbound calls', seen.private && seen.untrusted ? held : 'Pass, until it has seen both'],
        ]}
      />
      {dialog}
    </Card>
  )
}
