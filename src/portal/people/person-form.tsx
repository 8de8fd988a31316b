import type { VNode } from 'preact'
import type { PersonView } from '../../admin/people/view.ts'
import type { Role } from '../../admin/roles.ts'
import { PolicyField, readAccess, ServersField, WithChoices } from '../keys/access-fields.tsx'
import { BudgetFields, RateField, readBudgets, readRate } from '../keys/limit-fields.tsx'
import { More, SelectField, TextField, textOf } from '../ui/fields.tsx'
import type { Input } from '../ui/form.tsx'
import { type Editing, Editor } from '../ui/form-dialog.tsx'

const ROLE_WORDS: Record<Role, string> = {
  member: 'Member: their own keys and calls',
  approver: 'Approver: also decides approvals',
  auditor: 'Auditor: reads all, changes nothing',
  admin: 'Admin: everything',
}

const read = (form: FormData): Input => ({
  name: textOf(form, 'name'),
  role: textOf(form, 'role'),
  email: textOf(form, 'email') || null,
  ...readAccess(form),
  ...readBudgets(form),
  ...readRate(form),
})

export const PersonForm = ({
  current,
  ...editing
}: Editing<PersonView & { warnings?: string[] }> & { current?: PersonView }): VNode => (
  <WithChoices>
    <Editor noun="person" verb="Add" path="people" current={current} read={read} {...editing}>
      <TextField label="Name" name="name" required hint="The ledger names them by it." defaultValue={current?.name} />
      <SelectField label="Role" name="role" options={Object.entries(ROLE_WORDS)} chosen={current?.role ?? 'member'} />
      <TextField
        label="Email"
        name="email"
        type="email"
        placeholder="Optional"
        hint="Signs them in through the team’s provider."
        defaultValue={current?.email ?? ''}
      />
      <p class="muted">These bound all their keys together. A member or approver needs one of them to make keys.</p>
      <BudgetFields of={current} />
      <ServersField of={current} />
      <PolicyField of={current} none="None" />
      <More label="Rate limit">
        <RateField of={current} />
      </More>
    </Editor>
  </WithChoices>
)
