import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { KeyView } from '../../admin/keys/view.ts'
import type { Suggestion } from '../../admin/policies/suggest.ts'
import { type ApiFailure, request } from '../api.ts'
import { counted } from '../format.ts'
import { useMe } from '../me.ts'
import { goTo } from '../route.ts'
import { Dialog } from '../ui/dialog.tsx'
import { TextField, textOf } from '../ui/fields.tsx'
import { Editor } from '../ui/form-dialog.tsx'
import { Loaded } from '../ui/page.tsx'
import { RuleFields, readRules } from '../ui/rule-fields.tsx'
import { Chips, Facts } from '../ui/text.tsx'
import type { Query } from '../use-query.ts'

function Effect({ of: { used, takes_away } }: { of: Suggestion }): VNode {
  const { tools, prompts, resources } = takes_away
  const lost = [...tools, ...(prompts ? ['all prompts'] : []), ...(resources ? ['all resources'] : [])]
  const calls = used.map(({ server, tool, calls }) => `${server}/${tool} (${counted(calls, 'call')})`)
  return (
    <Facts
      facts={[
        [
          'Used in the last 7 days',
          calls.length > 0 ? <Chips names={calls} /> : 'No tool, so there is nothing to suggest',
        ],
        ['Would be taken away', calls.length > 0 && (lost.length > 0 ? <Chips names={lost} /> : 'Nothing')],
      ]}
    />
  )
}

/** The narrowest rules for a key's last week. An admin gets them in the form for a new policy. */
export function SuggestedPolicy({ of, onClose }: { of: KeyView; onClose(): void }): VNode {
  const [query, setQuery] = useState<Query<Suggestion>>({})
  const { isAdmin } = useMe()

  useEffect(() => {
    request('POST', 'policies/suggest', { key: of.id })
      .then(async (response) => setQuery({ data: await response.json() }))
      .catch((error: ApiFailure) => setQuery({ error }))
  }, [])

  if (!isAdmin || !query.data?.used.length) {
    return (
      <Dialog title={`A policy for ${of.name}`} onClose={onClose}>
        <div class="dialog-body">
          <Loaded query={query}>{(suggestion) => <Effect of={suggestion} />}</Loaded>
        </div>
      </Dialog>
    )
  }
  const read = (form: FormData) => ({ name: textOf(form, 'name'), ...readRules(form) })
  return (
    <Editor noun="policy" path="policies" read={read} onSaved={() => goTo('policies')} onClose={onClose}>
      <TextField
        label="Name"
        name="name"
        required
        defaultValue={of.name}
        hint="The key follows it once you choose it under Edit."
      />
      <Effect of={query.data} />
      <RuleFields rules={query.data} />
    </Editor>
  )
}
