import type { VNode } from 'preact'
import { useId } from 'preact/hooks'

interface Props<Value> {
  label: string
  options: [value: Value, label: string][]
  value: Value
  onChange(value: Value): void
}

/** A choice among a few, all in view. */
export function Segments<Value>({ label, options, value, onChange }: Props<Value>): VNode {
  const name = useId()
  return (
    <div class="segments" role="radiogroup" aria-label={label}>
      {options.map(([option, text]) => (
        <label key={text}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          {text}
        </label>
      ))}
    </div>
  )
}
