import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { KeyView } from '../../admin/keys/view.ts'
import type { MandateView } from '../../admin/mandates/operations.ts'
import type { PersonView } from '../../admin/people/view.ts'
import { NO_RULES, wholeRules } from '../../policy/rules.ts'
import { useMe } from '../me.ts'
import { Check, More, optionsOf, SelectField, TextField, textOf } from '../ui/fields.tsx'
import type { Input } from '../ui/form.tsx'
import { type Editing, Editor } from '../ui/form-dialog.tsx'
import { Notice } from '../ui/notice.tsx'
import { RuleFields, readRules } from '../ui/rule-fields.tsx'
import { restrictionFacts } from '../ui/rules.tsx'
import { Facts } from '../ui/text.tsx'
import { useFirst, useList } from '../use-query.ts'
import { PolicyField, readAccess, ServersField, WithChoices } from './access-fields.tsx'
import { BudgetFields, PaceFields, readLimits } from './limit-fields.tsx'

const readKey = (form: FormData): Input => ({
  name: textOf(form, 'name'),
  mandate_id: textOf(form, 'mandate_id') || undefined,
  owner: textOf(form, 'owner') || undefined,
  ...readAccess(form),
  ...readLimits(form),
  ...(!textOf(form, 'policy_id') && readRules(form)),
  ...(form.has('drops_rules') && wholeRules(NO_RULES)),
})

/** A policy takes the place of a key's own rules, so the person must see them go. */
function RulesThatGo({ of }: { of: KeyView }): VNode | null {
  const facts = restrictionFacts(of)
  if (of.policy_id !== null || facts.length === 0) return null
  return (
    <Notice tone="warn">
      <div class="stack tight">
        <p>The policy replaces these rules of the key’s own:</p>
        <Facts facts={facts} />
        <Check label="Drop these rules" name="drops_rules" required />
      </div>
    </Notice>
  )
}

/** What only an admin can put a new key under. */
function Holders(): VNode {
  const { has_people } = useMe()
  const mandates = useFirst(useList<MandateView>('mandates')).data?.filter(({ status }) => status === 'active') ?? []
  const people = useFirst(useList<PersonView>(has_people && 'people')).data ?? []
  return (
    <>
      {people.length > 0 && <SelectField label="Owner" name="owner" options={optionsOf('Nobody', people)} />}
      {mandates.length > 0 && <SelectField label="Mandate" name="mandate_id" options={optionsOf('None', mandates)} />}
    </>
  )
}

export function KeyForm<Saved>({ current, ...editing }: Editing<Saved> & { current?: KeyView }): VNode {
  const { isAdmin } = useMe()
  const [policyId, setPolicyId] = useState(current?.policy_id)
  return (
    <WithChoices>
      <Editor noun="key" path="keys" current={current} read={readKey} {...editing}>
        <TextField label="Name" name="name" required placeholder="coding-agent" defaultValue={current?.name} />
        <BudgetFields of={current} />
        <ServersField of={current} />
        {isAdmin && !current && <Holders />}
        <PolicyField of={current} none="None: rules of its own" onChange={setPolicyId} />
        {policyId ? current && <RulesThatGo of={current} /> : <RuleFields rules={current ?? NO_RULES} />}
        <More label="Rate limit, circuit breaker and expiry">
          <PaceFields of={current} />
        </More>
      </Editor>
    </WithChoices>
  )
}
