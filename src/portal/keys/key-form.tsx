import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { KeyView } from '../../admin/keys/view.ts'
import type { MandateView } from '../../admin/mandates/operations.ts'
import type { PolicyView } from '../../admin/policies/operations.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import { NO_RULES } from '../../policy/rules.ts'
import { send } from '../api.ts'
import { Dialog } from '../ui/dialog.tsx'
import { Check, More, optionsOf, SelectField, TextField, textOf } from '../ui/fields.tsx'
import { FormDialog } from '../ui/form-dialog.tsx'
import { OpenOrListed } from '../ui/list-field.tsx'
import { Failure } from '../ui/notice.tsx'
import { RuleFields, readRules } from '../ui/rules.tsx'
import { Name } from '../ui/text.tsx'
import { useList } from '../use-query.ts'
import { BudgetFields, PaceFields, readLimits } from './limits.tsx'

interface Props<Saved> {
  /** The key to edit. Without one, a key is made. */
  current?: KeyView
  onSaved(saved: Saved): void
  onClose(): void
}

const readKey = (form: FormData): Record<string, unknown> => ({
  name: textOf(form, 'name'),
  server_ids: form.has('has_servers') ? form.getAll('server_ids') : null,
  policy_id: textOf(form, 'policy_id') || null,
  mandate_id: textOf(form, 'mandate_id') || undefined,
  ...readLimits(form),
  ...(!textOf(form, 'policy_id') && readRules(form)),
})

export function KeyForm<Saved>({ current, onSaved, onClose }: Props<Saved>): VNode | null {
  const servers = useList<ServerView>('mcp-servers')
  const policies = useList<PolicyView>('policies')
  const mandates = useList<MandateView>('mandates')
  const [policyId, setPolicyId] = useState(current?.policy_id)
  const title = current ? `Edit ${current.name}` : 'Create a key'

  if (!servers.data || !policies.data || !mandates.data) {
    const error = servers.error ?? policies.error ?? mandates.error
    return error ? (
      <Dialog title={title} onClose={onClose}>
        <div class="dialog-body">
          <Failure error={error} />
        </div>
      </Dialog>
    ) : null
  }

  const openMandates = current ? [] : mandates.data.filter(({ status }) => status === 'active')
  const save = async (input: object, changes: object): Promise<void> =>
    onSaved(await (current ? send<Saved>('PATCH', `keys/${current.id}`, changes) : send<Saved>('POST', 'keys', input)))

  return (
    <FormDialog title={title} submitLabel={current ? 'Save' : 'Create'} read={readKey} submit={save} onClose={onClose}>
      <TextField label="Name" name="name" required placeholder="coding-agent" defaultValue={current?.name} />
      <BudgetFields of={current} />
      <OpenOrListed label="Servers" open="All" startsListed={Boolean(current?.server_ids)}>
        <fieldset class="field">
          <legend>Servers</legend>
          <input type="hidden" name="has_servers" />
          <div class="choices">
            {servers.data.map(({ id, name }) => (
              <Check
                key={id}
                label={<Name of={name} />}
                name="server_ids"
                value={id}
                defaultChecked={current?.server_ids?.includes(id)}
              />
            ))}
          </div>
        </fieldset>
      </OpenOrListed>
      {openMandates.length > 0 && (
        <SelectField label="Mandate" name="mandate_id" options={optionsOf('None', openMandates)} />
      )}
      {policies.data.length > 0 && (
        <SelectField
          label="Policy"
          name="policy_id"
          options={optionsOf('None: rules of its own', policies.data)}
          chosen={policyId}
          onChange={setPolicyId}
        />
      )}
      {!policyId && <RuleFields rules={current ?? NO_RULES} />}
      <More label="Rate limit, circuit breaker and expiry">
        <PaceFields of={current} />
      </More>
    </FormDialog>
  )
}
