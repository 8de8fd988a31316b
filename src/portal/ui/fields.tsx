/** Controls keep their own values, and a form is read when it is sent, so nothing that is typed is lost to a refresh. */

import type { ComponentChildren, InputHTMLAttributes, TextareaHTMLAttributes, VNode } from 'preact'
import { useContext, useId } from 'preact/hooks'
import { formatUsd, parseUsd } from '../../policy/money.ts'
import { printable } from '../../wire/printable.ts'
import { FaultContext } from './form.tsx'
import { Message } from './notice.tsx'

interface Labelled {
  label: string
  name: string
  hint?: string
}

interface Wiring {
  id: string
  name: string
  'aria-describedby': string
  'aria-invalid': boolean
}

export function Field({ label, name, hint, children }: Labelled & { children(wiring: Wiring): VNode }): VNode {
  const id = useId()
  const fault = useContext(FaultContext)
  const message = fault?.name === name ? fault.message : undefined
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, name, 'aria-describedby': `${id}-note`, 'aria-invalid': message !== undefined })}
      <p id={`${id}-note`} class={message ? 'fault' : 'hint'} aria-live="polite">
        {message ? <Message of={message} /> : hint}
      </p>
    </div>
  )
}

type InputProps = Labelled & InputHTMLAttributes<HTMLInputElement>

export const TextField = ({ label, name, hint, ...input }: InputProps): VNode => (
  <Field label={label} name={name} hint={hint}>
    {(wiring) => <input autocapitalize="off" spellcheck={false} {...input} {...wiring} />}
  </Field>
)

export const SecretField = (field: Labelled & { placeholder?: string; required?: boolean }): VNode => (
  <TextField {...field} type="password" autocomplete="new-password" />
)

export const TextArea = ({
  label,
  name,
  hint,
  ...area
}: Labelled & TextareaHTMLAttributes<HTMLTextAreaElement>): VNode => (
  <Field label={label} name={name} hint={hint}>
    {(wiring) => <textarea rows={3} spellcheck={false} {...area} {...wiring} />}
  </Field>
)

export const UsdField = ({ microUsd, ...field }: InputProps & { microUsd?: number | null }): VNode => (
  <TextField inputMode="decimal" defaultValue={typeof microUsd === 'number' ? formatUsd(microUsd) : ''} {...field} />
)

export type Option = [value: string, label: string]

/** `none` labels the choice of no item. */
export const optionsOf = (none: string, items: { id: string; name: string }[]): Option[] => [
  ['', none],
  ...items.map(({ id, name }): Option => [id, name]),
]

export const Options = ({ of, chosen }: { of: Option[]; chosen?: string | null }): VNode => (
  <>
    {of.map(([value, label]) => (
      <option key={value} value={value} selected={value === (chosen ?? '')}>
        {printable(label)}
      </option>
    ))}
  </>
)

interface SelectProps extends Labelled {
  options: Option[]
  chosen?: string | null
  onChange?(value: string): void
}

export const SelectField = ({ options, chosen, onChange, ...field }: SelectProps): VNode => (
  <Field {...field}>
    {(wiring) => (
      <select {...wiring} onChange={({ currentTarget }) => onChange?.(currentTarget.value)}>
        <Options of={options} chosen={chosen} />
      </select>
    )}
  </Field>
)

type CheckProps = { label: ComponentChildren; hint?: string } & Omit<
  InputHTMLAttributes<HTMLInputElement>,
  'role' | 'type'
>

export const Check = ({ label, hint, ...input }: CheckProps): VNode => (
  <label class="check">
    <input {...input} type="checkbox" />
    <span>
      {label}
      {hint && <span class="hint">{hint}</span>}
    </span>
  </label>
)

export const More = ({ label, children }: { label: string; children: ComponentChildren }): VNode => (
  <details>
    <summary>{label}</summary>
    <div class="stack">{children}</div>
  </details>
)

export const textOf = (form: FormData, name: string): string => String(form.get(name) ?? '').trim()

/** Null when it is left empty. */
export function usdOf(form: FormData, name: string): number | null {
  const text = textOf(form, name)
  const microUsd = text === '' ? null : parseUsd(text)
  if (microUsd === undefined) throw new Error(`Invalid ${name}: must be dollars, such as 5 or 0.25.`)
  return microUsd
}
