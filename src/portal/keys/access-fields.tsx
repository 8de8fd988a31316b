/** The servers and the policy of a key, a person or a consent. */

import type { VNode } from 'preact'
import type { Me } from '../../admin/people/me.ts'
import { MeContext, useMe } from '../me.ts'
import { Check, optionsOf, SelectField, textOf } from '../ui/fields.tsx'
import type { Input } from '../ui/form.tsx'
import { OpenOrListed } from '../ui/list-field.tsx'
import { Failure } from '../ui/notice.tsx'
import { Name } from '../ui/text.tsx'
import { useFirst, useQuery } from '../use-query.ts'

interface Access {
  server_ids: string[] | null
  server_names: string[] | null
  policy_id: string | null
  policy_name: string | null
}

/** Shows a form once its choices have been read afresh, and keeps them as they were then. */
export function WithChoices({ children }: { children: VNode }): VNode {
  const { data, error } = useFirst(useQuery<Me>('me'))
  return data ? <MeContext.Provider value={data}>{children}</MeContext.Provider> : <Failure error={error} />
}

export function ServersField({ of }: { of?: Access }): VNode {
  const offered = useMe().servers
  const held = of?.server_ids?.map((id, index) => ({ id, name: of.server_names?.[index] ?? id })) ?? []
  const servers = new Map([...offered, ...held].map(({ id, name }) => [id, name]))
  return (
    <OpenOrListed label="Servers" open="All" startsListed={Boolean(of?.server_ids)}>
      <fieldset class="field">
        <legend>Servers</legend>
        <input type="hidden" name="has_servers" />
        <div class="choices">
          {[...servers].map(([id, name]) => (
            <Check
              key={id}
              label={<Name of={name} />}
              name="server"
              value={id}
              defaultChecked={of?.server_ids?.includes(id)}
            />
          ))}
        </div>
      </fieldset>
    </OpenOrListed>
  )
}

interface PolicyProps {
  of?: Access
  /** What it means to have none. */
  none: string
  onChange?(id: string): void
}

export function PolicyField({ of, none, onChange }: PolicyProps): VNode | null {
  const offered = useMe().policies
  const held = of?.policy_id ? [{ id: of.policy_id, name: of.policy_name ?? of.policy_id }] : []
  const policies = [...held, ...offered.filter(({ id }) => id !== of?.policy_id)]
  if (policies.length === 0) return null
  return (
    <SelectField
      label="Policy"
      name="policy_id"
      options={optionsOf(none, policies)}
      chosen={of?.policy_id}
      onChange={onChange}
    />
  )
}

export const readAccess = (form: FormData): Input => ({
  server_ids: form.has('has_servers') ? form.getAll('server') : null,
  policy_id: textOf(form, 'policy_id') || null,
})
