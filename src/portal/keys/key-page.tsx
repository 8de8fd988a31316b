import type { VNode } from 'preact'
import type { KeyView } from '../../admin/keys/view.ts'
import type { Warned } from '../../admin/rules/unknown-tools.ts'
import { longTime } from '../format.ts'
import { linkTo } from '../route.ts'
import { Card, PendingPage } from '../ui/page.tsx'
import { allowlist, ruleFacts } from '../ui/rules.tsx'
import { type Fact, NameLink } from '../ui/text.tsx'
import { useList, useQuery } from '../use-query.ts'
import { KeyForm } from './key-form.tsx'
import { inTreeOrder, KeyTree } from './key-tree.tsx'
import { type Editing, LimitedPage } from './limited-page.tsx'

const BACK: [string, string] = ['keys', 'Keys']

function accessFacts(key: KeyView, keys: KeyView[]): Fact[] {
  const { parent_id, mandate_id, policy_name, run_id } = key
  const parentName = keys.find(({ id }) => id === parent_id)?.name
  return [
    ['Delegated from', parent_id && <NameLink page="keys" id={parent_id} name={parentName} />],
    ['Run', run_id && <NameLink page="runs" id={run_id} />],
    ['Mandate', mandate_id && <NameLink page="mandates" id={mandate_id} name={key.mandate_name} />],
    ['Policy', policy_name && <NameLink page="policies" name={policy_name} />],
    ['Servers', allowlist(key.server_names)],
    ...ruleFacts(key),
    ['Also bound by', [parent_id && 'The keys above it', mandate_id && 'Its mandate'].filter(Boolean).join('. ')],
    ['Created', longTime(key.created_at)],
    ['Revoked', key.revoked_at && longTime(key.revoked_at)],
  ]
}

export function KeyPage({ id }: { id: string }): VNode {
  const { data: key, error } = useQuery<KeyView>(`keys/${encodeURIComponent(id)}`, 5000)
  const keys = useList<KeyView>('keys', 15_000).data ?? []
  if (!key) return <PendingPage title="Key" back={BACK} error={error} />

  const delegated = inTreeOrder(keys, key.id)
  const editor = ({ onSaved, onClose }: Editing): VNode => (
    <KeyForm<Warned<KeyView>>
      current={key}
      onSaved={({ warnings }) => {
        onSaved(warnings)
        onClose()
      }}
      onClose={onClose}
    />
  )
  return (
    <LimitedPage
      of={key}
      back={BACK}
      error={error}
      access={accessFacts(key, keys)}
      editor={editor}
      revoking="The key stops working at once, with every key delegated from it, and their calls in flight are cut short."
      link={<a href={linkTo('activity', { key: key.id })}>Activity</a>}
    >
      {delegated.length > 0 && (
        <Card title="Delegated keys">
          <KeyTree branches={delegated} />
        </Card>
      )}
    </LimitedPage>
  )
}
