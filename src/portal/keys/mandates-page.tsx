import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { MandateView } from '../../admin/mandates/operations.ts'
import { useMe } from '../me.ts'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { Warnings } from '../ui/notice.tsx'
import { Empty, Loaded, Page } from '../ui/page.tsx'
import { toolCount } from '../ui/rules.tsx'
import { type Column, PagedTable } from '../ui/table.tsx'
import { NameLink } from '../ui/text.tsx'
import { useList } from '../use-query.ts'
import { Budgets, Standing } from './limits.tsx'
import { MandateForm } from './mandate-form.tsx'
import { useKeyTabs } from './tabs.ts'

const COLUMNS: Column<MandateView>[] = [
  {
    label: 'Mandate',
    cell: (mandate) => (
      <>
        <NameLink page="mandates" id={mandate.id} name={mandate.name} />
        <small>{toolCount(mandate)}</small>
        <div class="narrow-only">
          <Budgets of={mandate} />
        </div>
      </>
    ),
  },
  { label: 'Spent', class: 'large wide-only', cell: (mandate) => <Budgets of={mandate} /> },
  { label: 'Status', class: 'medium', cell: (mandate) => <Standing of={mandate} /> },
]

export function MandatesPage(): VNode {
  const mandates = useList<MandateView>('mandates', 10_000)
  const [saved, setSaved] = useState<{ warnings?: string[] }>()
  const { isAdmin } = useMe()
  const [dialog, show] = useDialog()
  const form = (close: () => void): VNode => <MandateForm onSaved={setSaved} onClose={close} />
  const create = isAdmin && <Button label="Create mandate" icon="plus" kind="primary" onClick={() => show(form)} />
  return (
    <Page
      title="Mandates"
      about="One budget and allowlist that several keys share."
      tabs={useKeyTabs()}
      actions={mandates.data?.[0] && create}
    >
      <Warnings of={saved?.warnings} />
      <Loaded query={mandates}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty icon="rules" title="Give a team of agents one budget" action={create}>
              Keys made under a mandate spend from the same budget. Revoke the mandate, and all of them stop.
            </Empty>
          ) : (
            <div class="card">
              <PagedTable columns={COLUMNS} rows={rows} idOf={({ id }) => id} />
            </div>
          )
        }
      </Loaded>
      {dialog}
    </Page>
  )
}
