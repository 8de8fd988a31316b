import type { ComponentChildren, VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { QueryFields } from '../api.ts'
import { count } from '../format.ts'
import { goTo, linkTo, useRoute } from '../route.ts'

export interface Column<Row> {
  label: string
  cell(row: Row): ComponentChildren
  /** A width (`narrow`, `medium`), `number` to align it right, and `wide-only` to leave it off a phone. */
  class?: string
}

interface Props<Row> {
  columns: Column<Row>[]
  rows: Row[]
  idOf(row: Row): string | number | null
}

/** A click anywhere in a row does what the row's first link or button does. */
function clickThrough({ target }: MouseEvent): void {
  const clicked = target as Element
  if (clicked.closest('a, button') || getSelection()?.toString()) return
  clicked.closest('tr')?.querySelector<HTMLElement>('a, button')?.click()
}

export function Table<Row>({ columns, rows, idOf }: Props<Row>): VNode {
  return (
    <table>
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column.label} scope="col" class={column.class}>
              {column.label}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={idOf(row)} onClick={clickThrough}>
            {columns.map((column) => (
              <td key={column.label} class={column.class}>
                {column.cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  )
}

type Paged<Item> = [shown: Item[], pager: VNode | null]

/** One page of a long list, and the controls that lead to the others. */
export function usePaging<Item>(items: Item[], size = 50): Paged<Item> {
  return paged(items, size, ...useState(0))
}

/** For a page's main list, so that Back and a reload keep the place. */
export function usePagingInUrl<Item>(items: Item[], size = 50): Paged<Item> {
  const { page, params } = useRoute()
  const wanted = Math.max(0, Number.parseInt(params.offset ?? '', 10) || 0)
  return paged(items, size, wanted, (start) => goTo(page, { ...params, offset: start > 0 ? start : null }))
}

function paged<Item>(items: Item[], size: number, wanted: number, setStart: (start: number) => void): Paged<Item> {
  const start = wanted < items.length ? wanted : 0
  const end = Math.min(items.length, start + size)
  const pager = (
    <div class="card-foot">
      <span class="muted">{`${count(start + 1)}–${count(end)} of ${count(items.length)}`}</span>
      <button type="button" disabled={start === 0} onClick={() => setStart(start - size)}>
        Previous
      </button>
      <button type="button" disabled={end === items.length} onClick={() => setStart(end)}>
        Next
      </button>
    </div>
  )
  return [items.slice(start, end), items.length > size ? pager : null]
}

export function PagedTable<Row>(props: Props<Row>): VNode {
  const [rows, pager] = usePagingInUrl(props.rows)
  return (
    <>
      <Table {...props} rows={rows} />
      {pager}
    </>
  )
}

interface PageLinksProps {
  page: string
  filter: QueryFields
  /** Where this page starts, unless it is the first. */
  at: string | undefined
  /** What to add to the URL for the next page, if there is one. */
  next: QueryFields | false | '' | null | undefined
  labels?: [first: string, next: string]
}

/** For a list that the gateway pages. The place is in the URL, so Back is the page before. */
export function PageLinks({ page, filter, at, next, labels = ['First', 'Next'] }: PageLinksProps): VNode | null {
  if (!at && !next) return null
  return (
    <div class="card-foot">
      {at && (
        <a class="button" href={linkTo(page, filter)}>
          {labels[0]}
        </a>
      )}
      {next && (
        <a class="button" href={linkTo(page, { ...filter, ...next })}>
          {labels[1]}
        </a>
      )}
    </div>
  )
}
