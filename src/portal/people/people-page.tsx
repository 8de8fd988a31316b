import type { VNode } from 'preact'
import type { PersonView } from '../../admin/people/view.ts'
import { words } from '../format.ts'
import { Budgets } from '../keys/limits.tsx'
import { useKeyTabs } from '../keys/tabs.ts'
import { useMe } from '../me.ts'
import { goTo } from '../route.ts'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { Empty, Loaded, Page } from '../ui/page.tsx'
import { type Column, PagedTable } from '../ui/table.tsx'
import { Badge, Name, NameLink } from '../ui/text.tsx'
import { useList } from '../use-query.ts'
import { PersonForm } from './person-form.tsx'
import { SsoCard } from './sso-card.tsx'

const COLUMNS: Column<PersonView>[] = [
  {
    label: 'Person',
    cell: ({ id, name, email }) => (
      <>
        <NameLink page="people" id={id} name={name} />
        <small>
          <Name of={email ?? 'Signs in by link'} />
        </small>
      </>
    ),
  },
  { label: 'Spent', class: 'large wide-only', cell: (person) => <Budgets of={person} /> },
  { label: 'Role', class: 'medium', cell: ({ role }) => <Badge tone="plain">{words(role)}</Badge> },
]

export function PeoplePage(): VNode {
  const people = useList<PersonView>('people', 15_000)
  const { isAdmin } = useMe()
  const [dialog, show] = useDialog()
  const form = (close: () => void): VNode => <PersonForm onSaved={({ id }) => goTo('people', { id })} onClose={close} />
  const add = isAdmin && <Button label="Add person" icon="plus" kind="primary" onClick={() => show(form)} />
  return (
    <Page
      title="People"
      about="Who may sign in, and what each may do."
      tabs={useKeyTabs()}
      actions={people.data?.[0] && add}
    >
      <Loaded query={people}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty icon="person" title="Share the gateway with a team" action={add}>
              Each person gets a role and a budget, and the ledger says who made and approved each call.
            </Empty>
          ) : (
            <div class="card">
              <PagedTable columns={COLUMNS} rows={rows} idOf={({ id }) => id} />
            </div>
          )
        }
      </Loaded>
      {isAdmin && <SsoCard />}
      {dialog}
    </Page>
  )
}
