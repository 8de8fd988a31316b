import type { Ref, VNode } from 'preact'
import type { KeyView } from '../../admin/keys/view.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import type { QueryFields } from '../api.ts'
import { words } from '../format.ts'
import { RANGES } from '../ranges.ts'
import { goTo } from '../route.ts'
import { type Option, Options, optionsOf } from '../ui/fields.tsx'
import { useList } from '../use-query.ts'

export const FILTER_NAMES = ['kind', 'status', 'key', 'server', 'range', 'tool'] as const

export type Filter = Partial<Record<(typeof FILTER_NAMES)[number], string>>

const KINDS: Option[] = [
  ['', 'Every kind'],
  ['mcp_call', 'Calls'],
  ['mcp_read', 'Reads'],
  ['mcp_refusal', 'Refusals'],
  ['approval', 'Approvals'],
  ['tool_change', 'Tool changes'],
  ['admin', 'Admin changes'],
]

const STATUSES = `tool_error upstream_error error cancelled interrupted policy_denied budget_exceeded rate_limited
  breaker_open approval_denied tool_changed server_disabled paused`.split(/\s+/)

const OUTCOMES: Option[] = [['', 'Any outcome'], ['ok', 'OK'], ...STATUSES.map((code): Option => [code, words(code)])]

const PERIODS: Option[] = [
  ['', 'Any time'],
  ...Object.entries(RANGES).map(([name, { label }]): Option => [name, `Last ${label}`]),
]

export const queryOf = ({ range, ...subjects }: Filter): QueryFields => ({ ...subjects, since: range })

/** Shows the records that the controls describe, text that is still being typed included, and returns that filter. */
export function applyFilters(form: HTMLFormElement): Filter {
  const filter: Filter = Object.fromEntries(new FormData(form))
  goTo('activity', filter)
  return filter
}

export function Filters({ filter, form }: { filter: Filter; form: Ref<HTMLFormElement> }): VNode {
  const keys = useList<KeyView>('keys').data ?? []
  const servers = useList<ServerView>('mcp-servers').data ?? []

  function apply(event: Event): void {
    event.preventDefault()
    applyFilters(event.currentTarget as HTMLFormElement)
  }

  function choice(name: keyof Filter, options: Option[]): VNode {
    const chosen = filter[name] ?? ''
    // A link may name a key or server that is no longer listed.
    const all: Option[] = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]]
    return (
      <select aria-label={words(name)} class={chosen && 'set'} name={name}>
        <Options of={all} chosen={chosen} />
      </select>
    )
  }

  return (
    <form ref={form} class="filters" aria-label="Filters" onChange={apply} onSubmit={apply}>
      {choice('kind', KINDS)}
      {choice('status', OUTCOMES)}
      {choice('key', optionsOf('Every key', keys))}
      {choice('server', optionsOf('Every server', servers))}
      {choice('range', PERIODS)}
      <input
        key={filter.tool}
        type="search"
        aria-label="Tool"
        placeholder="Exact tool name"
        class={filter.tool && 'set'}
        autocapitalize="off"
        defaultValue={filter.tool}
        name="tool"
      />
    </form>
  )
}
