import type { VNode } from 'preact'
import type { MandateView } from '../../admin/mandates/operations.ts'
import type { Warned } from '../../admin/rules/unknown-tools.ts'
import { NO_RULES } from '../../policy/rules.ts'
import { send } from '../api.ts'
import { More, TextField, textOf } from '../ui/fields.tsx'
import { FormDialog } from '../ui/form-dialog.tsx'
import { RuleFields, readRules } from '../ui/rules.tsx'
import type { Editing } from './limited-page.tsx'
import { BudgetFields, PaceFields, readLimits } from './limits.tsx'

const read = (form: FormData) => ({ name: textOf(form, 'name'), ...readLimits(form), ...readRules(form) })

export function MandateForm({ current, onSaved, onClose }: Editing & { current?: MandateView }): VNode {
  async function save(input: object, changes: object): Promise<void> {
    const saved: Warned<MandateView> = await (current
      ? send('PATCH', `mandates/${current.id}`, changes)
      : send('POST', 'mandates', input))
    onSaved(saved.warnings)
    onClose()
  }
  const title = current ? `Edit ${current.name}` : 'Create a mandate'
  return (
    <FormDialog title={title} submitLabel={current ? 'Save' : 'Create'} read={read} submit={save} onClose={onClose}>
      <TextField label="Name" name="name" required placeholder="research" defaultValue={current?.name} />
      <BudgetFields of={current} />
      <RuleFields rules={current ?? NO_RULES} />
      <More label="Rate limit, circuit breaker and expiry">
        <PaceFields of={current} />
      </More>
    </FormDialog>
  )
}
