import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { listFilterChoices } from '../../admin/ledger/names.ts'
import type { Choice } from '../../store/ledger/names.ts'
import { type Answer, withQuery } from '../api.ts'
import { shortTime, words } from '../format.ts'
import { linkTo } from '../route.ts'
import { Dialog, useDialog } from '../ui/dialog.tsx'
import { type Option, Options } from '../ui/fields.tsx'
import { Loaded } from '../ui/page.tsx'
import { SearchBox } from '../ui/search-box.tsx'
import { Name } from '../ui/text.tsx'
import { useQuery } from '../use-query.ts'

type Choices = Answer<typeof listFilterChoices>
type Subject = 'key' | 'server'

/** Past so many, the rest are found by a search. */
const LISTED = 200
const FIND = 'find'

interface Props {
  name: string
  chosen: string | undefined
  options: Option[]
  onChange?(event: Event & { currentTarget: HTMLSelectElement }): void
}

export function FilterSelect({ name, chosen = '', options, onChange }: Props): VNode {
  // A link may hold a value that is not listed.
  const all: Option[] = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]]
  return (
    <select aria-label={words(name)} class={chosen && 'set'} name={name} onChange={onChange}>
      <Options of={all} chosen={chosen} />
    </select>
  )
}

/** Says enough to tell apart those that share a name. */
function labelled(choices: Choice[]): Option[] {
  const labels = choices.map(({ name, parent_name, run_id, created_at, ended }) => {
    const run = run_id && `run${created_at ? ` of ${shortTime(created_at)}` : ''}`
    const notes = [parent_name ? `from ${parent_name}` : run, ended && 'ended'].filter(Boolean)
    return notes.length > 0 ? `${name} (${notes.join(', ')})` : name
  })
  return choices.map(({ id }, index): Option => {
    const label = labels[index] as string
    return [id, labels.indexOf(label) === labels.lastIndexOf(label) ? label : `${label} ${id}`]
  })
}

interface SubjectProps {
  name: Subject
  filter: Partial<Record<Subject, string>>
}

/** Offers every key or server that records can name, ended ones too. */
export function SubjectSelect({ name, filter }: SubjectProps): VNode {
  const chosen = filter[name]
  const [dialog, show] = useDialog()
  const first = useQuery<Choices>(withQuery('receipts/choices', { of: name, limit: LISTED })).data
  const isUnlisted = Boolean(chosen && first && !first.data.some(({ id }) => id === chosen))
  const found = useQuery<Choices>(isUnlisted && withQuery('receipts/choices', { of: name, search: chosen })).data
  const options: Option[] = [
    ['', `Every ${name}`],
    ...(first?.has_more ? [[FIND, `Find a ${name}…`] as Option] : []),
    ...labelled([...(found?.data.filter(({ id }) => id === chosen) ?? []), ...(first?.data ?? [])]),
  ]

  const onChange: Props['onChange'] = (event) => {
    if (event.currentTarget.value !== FIND) return
    event.stopPropagation()
    event.currentTarget.value = chosen ?? ''
    show((close) => <FindDialog name={name} filter={filter} onClose={close} />)
  }
  return (
    <>
      <FilterSelect name={name} chosen={chosen} options={options} onChange={onChange} />
      {dialog}
    </>
  )
}

function FindDialog({ name, filter, onClose }: SubjectProps & { onClose(): void }): VNode {
  const [search, setSearch] = useState('')
  const choices = useQuery<Choices>(withQuery('receipts/choices', { of: name, search, limit: 10 }))
  return (
    <Dialog title={`Find a ${name}`} onClose={onClose}>
      <div class="dialog-body">
        <div class="field">
          <SearchBox label="Part of its name, or its id" value={search} onSearch={setSearch} />
        </div>
        <Loaded query={choices}>
          {({ data, has_more }) => (
            <>
              <ul class="stack tight">
                {labelled(data).map(([id, label]) => (
                  <li key={id}>
                    <a href={linkTo('activity', { ...filter, [name]: id })} onClick={onClose}>
                      <Name of={label} />
                    </a>
                  </li>
                ))}
              </ul>
              {(has_more || data.length === 0) && (
                <p class="muted">{has_more ? 'More match; type more of the name.' : 'None matches.'}</p>
              )}
            </>
          )}
        </Loaded>
      </div>
    </Dialog>
  )
}
