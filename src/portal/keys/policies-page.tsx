import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { PolicyView } from '../../admin/policies/operations.ts'
import { NO_RULES } from '../../policy/rules.ts'
import { send } from '../api.ts'
import { useMe } from '../me.ts'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { TextField, textOf } from '../ui/fields.tsx'
import { Confirm, type Editing, Editor } from '../ui/form-dialog.tsx'
import { Warnings } from '../ui/notice.tsx'
import { Card, Empty, Loaded, Page } from '../ui/page.tsx'
import { RuleFields, readRules } from '../ui/rule-fields.tsx'
import { ruleFacts } from '../ui/rules.tsx'
import { usePagingInUrl } from '../ui/table.tsx'
import { Facts, Name } from '../ui/text.tsx'
import { useList } from '../use-query.ts'
import { useKeyTabs } from './tabs.ts'

const read = (form: FormData) => ({ name: textOf(form, 'name'), ...readRules(form) })

const PolicyForm = ({ current, ...editing }: Editing & { current?: PolicyView }): VNode => (
  <Editor noun="policy" path="policies" current={current} read={read} {...editing}>
    <TextField label="Name" name="name" required placeholder="read-only" defaultValue={current?.name} />
    <RuleFields rules={current ?? NO_RULES} />
  </Editor>
)

export function PoliciesPage(): VNode {
  const policies = useList<PolicyView>('policies', 30_000)
  const [shown, pager] = usePagingInUrl(policies.data ?? [], 20)
  const [saved, setSaved] = useState<{ warnings?: string[] }>()
  const { isAdmin } = useMe()
  const [dialog, show] = useDialog()
  const edit = (policy?: PolicyView): void =>
    show((close) => <PolicyForm current={policy} onSaved={setSaved} onClose={close} />)
  const remove = ({ id, name }: PolicyView): void =>
    show((close) => (
      <Confirm title={`Remove ${name}?`} verb="Remove" work={() => send('DELETE', `policies/${id}`)} onClose={close}>
        Only a policy that no key has can be removed. Receipts keep the rules that they were made under.
      </Confirm>
    ))
  const create = isAdmin && <Button label="Create policy" icon="plus" kind="primary" onClick={() => edit()} />
  const actionsFor = (policy: PolicyView): VNode => (
    <div class="row">
      <Button label="Edit" onClick={() => edit(policy)} />
      <Button label="Remove" kind="danger" onClick={() => remove(policy)} />
    </div>
  )
  return (
    <Page
      title="Policies"
      about="Named rules that several keys follow."
      tabs={useKeyTabs()}
      actions={shown[0] && create}
    >
      <Warnings of={saved?.warnings} />
      <Loaded query={policies}>
        {() =>
          shown.length === 0 ? (
            <Empty icon="rules" title="Write rules once" action={create}>
              A policy lists the tools that its keys may call, and those that need your approval. A change applies to
              every one of them at the next call.
            </Empty>
          ) : (
            shown.map((policy) => (
              <Card key={policy.id} title={<Name of={policy.name} />} action={isAdmin && actionsFor(policy)}>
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
