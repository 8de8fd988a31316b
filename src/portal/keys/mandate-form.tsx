import type { VNode } from 'preact'
import type { MandateView } from '../../admin/mandates/operations.ts'
import { NO_RULES } from '../../policy/rules.ts'
import { More, TextField, textOf } from '../ui/fields.tsx'
import { type Editing, Editor } from '../ui/form-dialog.tsx'
import { RuleFields, readRules } from '../ui/rule-fields.tsx'
import { BudgetFields, PaceFields, readLimits } from './limit-fields.tsx'

const read = (form: FormData) => ({ name: textOf(form, 'name'), ...readLimits(form), ...readRules(form) })

export const MandateForm = ({ current, ...editing }: Editing & { current?: MandateView }): VNode => (
  <Editor noun="mandate" path="mandates" current={current} read={read} {...editing}>
    <TextField label="Name" name="name" required placeholder="research" defaultValue={current?.name} />
    <BudgetFields of={current} />
    <RuleFields rules={current ?? NO_RULES} />
    <More label="Rate limit, circuit breaker and expiry">
      <PaceFields of={current} />
    </More>
  </Editor>
)
