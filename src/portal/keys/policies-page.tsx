import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { PolicyView } from '../../admin/policies/operations.ts'
import type { Warned } from '../../admin/rules/unknown-tools.ts'
import { NO_RULES } from '../../policy/rules.ts'
import { send } from '../api.ts'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { TextField, textOf } from '../ui/fields.tsx'
import { Confirm, FormDialog } from '../ui/form-dialog.tsx'
import { Warnings } from '../ui/notice.tsx'
import { Card, Empty, Loaded, Page } from '../ui/page.tsx'
import { RuleFields, readRules, ruleFacts } from '../ui/rules.tsx'
import { usePaging } from '../ui/table.tsx'
import { Facts, Name } from '../ui/text.tsx'
import { useList } from '../use-query.ts'
import type { Editing } from './limited-page.tsx'
import { KEY_TABS } from './tabs.ts'

const read = (form: FormData) => ({ name: textOf(form, 'name'), ...readRules(form) })

function PolicyForm({ current, onSaved, onClose }: Editing & { current?: PolicyView }): VNode {
  async function save(input: object, changes: object): Promise<void> {
    const saved: Warned<PolicyView> = await (current
      ? send('PATCH', `policies/${current.id}`, changes)
      : send('POST', 'policies', input))
    onSaved(saved.warnings)
    onClose()
  }
  const title = current ? `Edit ${current.name}` : 'Create a policy'
  return (
    <FormDialog title={title} submitLabel={current ? 'Save' : 'Create'} read={read} submit={save} onClose={onClose}>
      <TextField label="Name" name="name" required placeholder="read-only" defaultValue={current?.name} />
      <RuleFields rules={current ?? NO_RULES} />
    </FormDialog>
  )
}

export function PoliciesPage(): VNode {
  const policies = useList<PolicyView>('policies', 30_000)
  const [shown, pager] = usePaging(policies.data ?? [], 20)
  const [warnings, setWarnings] = useState<string[]>([])
  const [dialog, show] = useDialog()
  const edit = (policy?: PolicyView): void =>
    show((close) => <PolicyForm current={policy} onSaved={setWarnings} onClose={close} />)
  const remove = ({ id, name }: PolicyView): void =>
    show((close) => (
      <Confirm title={`Remove ${name}?`} verb="Remove" work={() => send('DELETE', `policies/${id}`)} onClose={close}>
        Only a policy that no key has can be removed. Receipts keep the rules that they were made under.
      </Confirm>
    ))
  const create = <Button label="Create policy" icon="plus" kind="primary" onClick={() => edit()} />
  const actionsFor = (policy: PolicyView): VNode => (
    <div class="row">
      <Button label="Edit" onClick={() => edit(policy)} />
      <Button label="Remove" kind="danger" onClick={() => remove(policy)} />
    </div>
  )
  return (
    <Page title="Policies" about="Named rules that several keys follow." tabs={KEY_TABS} actions={shown[0] && create}>
      <Warnings of={warnings} />
      <Loaded query={policies}>
        {() =>
          shown.length === 0 ? (
            <Empty icon="rules" title="Write rules once" action={create}>
              A policy lists the tools that its keys may call, and those that need your approval. A change applies to
              every one of them at the next call.
            </Empty>
          ) : (
            shown.map((policy) => (
              <Card key={policy.id} title={<Name of={policy.name} />} action={actionsFor(policy)}>
                <Facts facts={ruleFacts(policy)} />
              </Card>
            ))
          )
        }
      </Loaded>
      {pager}
      {dialog}
    </Page>
  )
}
