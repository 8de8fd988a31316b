import type { InputHTMLAttributes, Ref, VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import type { RefusalCode } from '../../policy/refusal.ts'
import type { CallStatus, LedgerRecord } from '../../receipts/record.ts'
import type { QueryFields } from '../api.ts'
import { words } from '../format.ts'
import { isRangeName, RANGES } from '../ranges.ts'
import { goTo } from '../route.ts'
import { Check, type Option } from '../ui/fields.tsx'
import { FilterSelect, SubjectSelect } from './filter-selects.tsx'

export const FILTER_NAMES = [
  'kind',
  'status',
  'key',
  'alone',
  'server',
  'range',
  'since',
  'until',
  'tool',
  'person',
] as const

/** As it stands in the URL. `since` and `until` are ISO times, and `alone` leaves out the keys delegated from `key`. */
export type Filter = Partial<Record<(typeof FILTER_NAMES)[number], string>>

const KINDS: Record<LedgerRecord['kind'], string> = {
  mcp_call: 'Calls',
  mcp_read: 'Reads',
  mcp_refusal: 'Refusals',
  approval: 'Approvals',
  tool_change: 'Tool changes',
  admin: 'Admin changes',
  run: 'Starts and ends of runs',
  prune: 'Prunes',
  restore: 'Restores',
}

/** False for a refusal that is never recorded. The type makes a new status or code show up here. */
// biome-ignore format: in groups
const IS_RECORDED: Record<CallStatus | RefusalCode | 'refusal_flood', boolean> = {
  ok: true, tool_error: true, upstream_error: true, error: true, cancelled: true, interrupted: true,
  policy_denied: true, budget_exceeded: true, rate_limited: true, breaker_open: true, approval_denied: true,
  tool_changed: true, server_disabled: true, paused: true, key_expired: true, key_revoked: true, refusal_flood: true,
  unknown_server: true, unknown_session: true, invalid_request: true, header_mismatch: true, method_not_allowed: true,
  request_too_large: true, unsupported_media_type: true,
  upstream_unreachable: true, upstream_unusable: true, upstream_auth: true, upstream_timeout: true,
  invalid_key: false, ledger_unavailable: false,
}

const OUTCOMES = Object.entries(IS_RECORDED).flatMap(([code, isRecorded]): Option[] =>
  isRecorded ? [[code, code === 'ok' ? 'OK' : words(code)]] : [],
)

const PERIODS: Option[] = [
  ['', 'Any time'],
  ...Object.entries(RANGES).map(([name, { label }]): Option => [name, `Last ${label}`]),
  ['dates', 'Between dates'],
]

export const queryOf = ({ range, since, alone, ...subjects }: Filter): QueryFields => ({
  ...subjects,
  since: isRangeName(range) ? range : since,
  delegated: subjects.key && !alone ? true : undefined,
})

/** Shows the records that the controls describe, text that is still being typed included, and returns that filter. */
export function applyFilters(form: HTMLFormElement): Filter {
  const { since, until, ...filter }: Filter = Object.fromEntries(new FormData(form))
  const [from, to] = [since, until].map((local) => (local && filter.range === 'dates' ? new Date(local).toJSON() : ''))
  goTo('activity', { ...filter, since: from, until: to })
  return { ...filter, since: from, until: to }
}

/** An ISO time as the clock of this device shows it. */
function localTime(iso = ''): string {
  const time = new Date(iso)
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16) ?? ''
}

/** Follows the URL when that changes, as on Back, and otherwise keeps what is being typed. */
function FilterInput({ text = '', ...input }: InputHTMLAttributes<HTMLInputElement> & { text?: string }): VNode {
  const element = useRef<HTMLInputElement>(null)
  useLayoutEffect(() => {
    if (element.current && element.current.value !== text) element.current.value = text
  }, [text])
  return <input ref={element} class={text && 'set'} autocapitalize="off" {...input} />
}

interface Props {
  filter: Filter
  form: Ref<HTMLFormElement>
  personName: string | undefined
}

export function Filters({ filter, form, personName }: Props): VNode {
  const range = filter.since || filter.until ? 'dates' : filter.range
  function apply(event: Event): void {
    event.preventDefault()
    applyFilters(event.currentTarget as HTMLFormElement)
  }
  return (
    <form ref={form} class="stack tight" aria-label="Filters" onChange={apply} onSubmit={apply}>
      <div class="filters">
        <FilterSelect name="kind" chosen={filter.kind} options={[['', 'Every kind'], ...Object.entries(KINDS)]} />
        <FilterSelect name="status" chosen={filter.status} options={[['', 'Any outcome'], ...OUTCOMES]} />
        <SubjectSelect name="key" filter={filter} />
        <SubjectSelect name="server" filter={filter} />
        <FilterSelect name="range" chosen={range} options={PERIODS} />
        <FilterInput type="search" name="tool" aria-label="Tool" placeholder="Exact tool name" text={filter.tool} />
      </div>
      {(range === 'dates' || filter.key || filter.person) && (
        <div class="row more-filters">
          {range === 'dates' &&
            (['since', 'until'] as const).map((name) => (
              <label key={name} class="row" for={name}>
                {name === 'since' ? 'From' : 'Before'}
                <FilterInput type="datetime-local" id={name} name={name} text={localTime(filter[name])} />
              </label>
            ))}
          {filter.key && (
            <Check name="alone" label="Leave out the keys delegated from it" checked={Boolean(filter.alone)} />
          )}
          {filter.person && (
            <Check
              name="person"
              value={filter.person}
              label={`Only the keys of ${personName ?? 'one person'}`}
              checked
            />
          )}
        </div>
      )}
    </form>
  )
}
