import type { VNode } from 'preact'
import { useRef, useState } from 'preact/hooks'
import { withQuery } from '../api.ts'
import { linkTo } from '../route.ts'
import { Check } from '../ui/fields.tsx'
import { Failure } from '../ui/notice.tsx'
import { Empty, Loaded, Page } from '../ui/page.tsx'
import { useAction } from '../use-action.ts'
import { useQuery } from '../use-query.ts'
import { ExportButton } from './export-button.tsx'
import { applyFilters, FILTER_NAMES, type Filter, Filters, queryOf } from './filters.tsx'
import { type RecordPage, RecordTable } from './record-table.tsx'
import { ACTIVITY_TABS } from './tabs.ts'

export function LedgerPage({ params }: { params: Record<string, string> }): VNode {
  const { before } = params
  const filter: Filter = Object.fromEntries(FILTER_NAMES.map((name) => [name, params[name]]))
  const form = useRef<HTMLFormElement>(null)
  const [isLive, setLive] = useState(true)
  const records = useQuery<RecordPage>(
    withQuery('receipts', { ...queryOf(filter), before }),
    isLive && !before ? 2000 : undefined,
  )
  const exporting = useAction(JSON.stringify(filter))

  const actions = (
    <>
      {!before && <Check label="Live" checked={isLive} onChange={() => setLive(!isLive)} />}
      <ExportButton filter={() => queryOf(applyFilters(form.current as HTMLFormElement))} action={exporting} />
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
      <Filters filter={filter} form={form} />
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
              {(before || page.has_more) && (
                <div class="card-foot">
                  {before && (
                    <a class="button" href={linkTo('activity', filter)}>
                      Newest
                    </a>
                  )}
                  {page.has_more && (
                    <a class="button" href={linkTo('activity', { ...filter, before: page.next_before })}>
                      Older
                    </a>
                  )}
                </div>
              )}
            </div>
          )
        }
      </Loaded>
    </Page>
  )
}
