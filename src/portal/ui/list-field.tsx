import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { printable } from '../../wire/printable.ts'
import { Field } from './fields.tsx'
import { Icon } from './icon.tsx'
import { Segments } from './segments.tsx'
import { Name } from './text.tsx'

interface Props {
  label: string
  name: string
  hint?: string
  suggestions?: string[]
}

interface ListProps extends Props {
  initial?: string[]
  /** With these two, the list is kept by the parent and not read from a form. */
  value?: string[]
  onChange?(entries: string[]): void
}

/** A list of names. One that is typed but not yet added counts too. */
export function ListField({ initial = [], value, onChange, suggestions = [], ...field }: ListProps): VNode {
  const [own, setOwn] = useState(initial)
  const entries = value ?? own
  const setEntries = onChange ?? setOwn

  function add(input: HTMLInputElement): void {
    setEntries([...new Set([...entries, ...split(input.value)])])
    input.value = ''
  }

  return (
    <Field {...field}>
      {(wiring) => (
        <div class="list-field">
          {entries.map((entry) => (
            <span key={entry} class="entry">
              <input type="hidden" name={`${field.name}:entry`} value={entry} />
              <Name of={entry} mono />
              <button
                type="button"
                class="quiet"
                aria-label={`Remove ${printable(entry)}`}
                onClick={() => setEntries(entries.filter((other) => other !== entry))}
              >
                <Icon name="close" />
              </button>
            </span>
          ))}
          <input
            {...wiring}
            list={`${wiring.id}-list`}
            placeholder="Type a name, then Enter"
            autocapitalize="off"
            spellcheck={false}
            onInput={({ inputType, currentTarget }) => {
              const isPicked = (inputType ?? 'insertReplacementText') === 'insertReplacementText'
              if (isPicked && suggestions.includes(currentTarget.value)) add(currentTarget)
            }}
            onBlur={({ currentTarget }) => onChange && currentTarget.value && add(currentTarget)}
            onKeyDown={(event) => {
              if (event.key !== 'Enter') return
              event.preventDefault()
              add(event.currentTarget)
            }}
          />
          <datalist id={`${wiring.id}-list`}>
            {suggestions
              .filter((name) => !entries.includes(name) && printable(name) === name)
              .map((name) => (
                <option key={name} value={name} />
              ))}
          </datalist>
        </div>
      )}
    </Field>
  )
}

interface ChoiceProps {
  label: string
  /** What it means to have no list. */
  open: string
  startsListed: boolean
  children: VNode
}

export function OpenOrListed({ label, open, startsListed, children }: ChoiceProps): VNode {
  const [isListed, setListed] = useState(startsListed)
  const options: [boolean, string][] = [
    [false, open],
    [true, 'Only these'],
  ]
  return (
    <div class="open-or-listed">
      <Segments label={`Which ${label.toLowerCase()}`} options={options} value={isListed} onChange={setListed} />
      {isListed ? children : <span class="label">{label}</span>}
    </div>
  )
}

export const AllowField = ({ initial, open, ...field }: Props & { initial: string[] | null; open: string }): VNode => (
  <OpenOrListed label={field.label} open={open} startsListed={initial !== null}>
    <ListField {...field} initial={initial ?? []} />
  </OpenOrListed>
)

const split = (text: string): string[] => text.split(',').flatMap((name) => name.trim() || [])

/** Null for an `AllowField` that is left open. */
export function listOf(form: FormData, name: string): string[] | null {
  if (!form.has(name)) return null
  return [...(form.getAll(`${name}:entry`) as string[]), ...split(form.get(name) as string)]
}
