import type { VNode } from 'preact'
import { useRef, useState } from 'preact/hooks'
import { withQuery } from '../api.ts'
import { useMe } from '../me.ts'
import { linkTo } from '../route.ts'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { Check } from '../ui/fields.tsx'
import { Failure } from '../ui/notice.tsx'
import { Empty, Loaded, Page } from '../ui/page.tsx'
import { PageLinks } from '../ui/table.tsx'
import { useAction } from '../use-action.ts'
import { useQuery } from '../use-query.ts'
import { ExportButton } from './export-button.tsx'
import { applyFilters, FILTER_NAMES, type Filter, Filters, queryOf } from './filter-bar.tsx'
import { FindRecord } from './record-dialog.tsx'
import { type RecordPage, RecordTable } from './record-table.tsx'
import { ACTIVITY_TABS } from './tabs.ts'

export function ActivityPage({ params }: { params: Record<string, string> }): VNode {
  const { before } = params
  const filter: Filter = Object.fromEntries(FILTER_NAMES.map((name) => [name, params[name]]))
  const form = useRef<HTMLFormElement>(null)
  const path = withQuery('receipts', { ...queryOf(filter), before })
  // Unticking Live keeps the very rows that are on screen, where asking once more would shift them.
  const [held, setHeld] = useState<{ path: string; data?: RecordPage }>()
  const isHeld = held?.path === path && held.data !== undefined
  const asked = useQuery<RecordPage>(!isHeld && path, held || before ? undefined : 2000)
  const records = isHeld ? held : asked
  const exporting = useAction(JSON.stringify(filter))
  const [dialog, show] = useDialog()

  const actions = (
    <>
      {!before && (
        <Check label="Live" checked={!held} onChange={() => setHeld(held ? undefined : { path, data: asked.data })} />
      )}
      <Button label="Go to record" onClick={() => show((close) => <FindRecord onClose={close} />)} />
      {useMe().readsAll && (
        <ExportButton filter={() => queryOf(applyFilters(form.current as HTMLFormElement))} action={exporting} />
      )}
    </>
  )
  const clear = (
    <a class="button" href={linkTo('activity')}>
      Clear the filters
    </a>
  )
  return (
    <Page
      title="Activity"
      about="Every call, refusal and change, signed and chained."
      tabs={ACTIVITY_TABS}
      actions={actions}
    >
      <Filters filter={filter} form={form} personName={records.data?.names[filter.person ?? '']} />
      <Failure error={exporting.error} />
      <Loaded query={records}>
        {(page) =>
          page.data.length === 0 ? (
            <Empty icon="activity" title="No record matches" action={clear}>
              Records appear here as they are signed. Arguments and results are never stored, only their fingerprints.
            </Empty>
          ) : (
            <div class="card">
              <RecordTable page={page} />
              <PageLinks
                page="activity"
                filter={filter}
                at={before}
                next={page.has_more && { before: page.next_before }}
                labels={['Newest', 'Older']}
              />
            </div>
          )
        }
      </Loaded>
      {dialog}
    </Page>
  )
}
