import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { shellQuote } from '../../admin/import/snippets.ts'
import type { PersonView } from '../../admin/people/view.ts'
import { request } from '../api.ts'
import { words } from '../format.ts'
import { KeysCard } from '../keys/key-tree.tsx'
import { spendFacts } from '../keys/limits.tsx'
import { useMe } from '../me.ts'
import { goTo, linkTo } from '../route.ts'
import { Button } from '../ui/button.tsx'
import { Copyable } from '../ui/copyable.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { Confirm } from '../ui/form-dialog.tsx'
import { Failure, Warnings } from '../ui/notice.tsx'
import { Card, Page, type PageLink, PendingPage } from '../ui/page.tsx'
import { allowlist } from '../ui/rules.tsx'
import { Badge, type Fact, Facts, Name } from '../ui/text.tsx'
import { useQuery } from '../use-query.ts'
import { AccountsCard } from './accounts.tsx'
import { PersonForm } from './person-form.tsx'

const BACK: PageLink = ['people', 'People']

export const boundFacts = (person: PersonView): Fact[] => [
  ...spendFacts(person),
  ['Servers', allowlist(person.server_names)],
  ['Policy', person.policy_name && <Name of={person.policy_name} />],
]

export function PersonPage({ id }: { id: string }): VNode {
  const { data: person, error } = useQuery<PersonView>(`people/${encodeURIComponent(id)}`, 10_000)
  const { isAdmin } = useMe()
  const [saved, setSaved] = useState<{ warnings?: string[] }>()
  const [dialog, show] = useDialog()
  if (!person) return <PendingPage title="Person" back={BACK} error={error} />

  // Not `send`, after which this page would ask for the person who is gone.
  const remove = (close: () => void): VNode => (
    <Confirm
      title={`Remove ${person.name}?`}
      verb="Remove"
      work={() => request('DELETE', `people/${person.id}`)}
      onDone={() => goTo('people')}
      onClose={close}
    >
      Their keys and sign-ins stop working at once, and their credentials are destroyed. Their records stay.
    </Confirm>
  )
  const actions = isAdmin && (
    <>
      <Button
        label="Edit"
        onClick={() => show((close) => <PersonForm current={person} onSaved={setSaved} onClose={close} />)}
      />
      <Button label="Remove" kind="danger" onClick={() => show(remove)} />
    </>
  )
  const cannot =
    !person.may_make_keys && person.role !== 'auditor' && 'Not until they have a policy, a budget or servers'
  return (
    <Page
      title={person.name}
      back={BACK}
      badge={<Badge tone="plain">{words(person.role)}</Badge>}
      about={person.email && <Name of={person.email} />}
      actions={actions}
    >
      <Failure error={error} />
      <Warnings of={saved?.warnings} />
      <div class="columns">
        <Card
          title="Bounds of all their keys"
          action={<a href={linkTo('activity', { person: person.id })}>Activity</a>}
        >
          <Facts facts={[...boundFacts(person), ['Makes keys', cannot]]} />
        </Card>
        {isAdmin && (
          <Card title="Sign-in link">
            <div class="card-body stack tight">
              <p class="muted">Whoever opens the link acts as this person, so it is made on the gateway’s machine.</p>
              <Copyable label="command" text={`sablegw portal --as ${shellQuote(person.name)}`} />
            </div>
          </Card>
        )}
      </div>
      {isAdmin && <AccountsCard personId={person.id} />}
      <KeysCard title="Their keys" filter={{ owner: person.id }} whenEmpty="They have no keys yet." />
      {dialog}
    </Page>
  )
}
