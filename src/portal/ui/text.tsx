import type { ComponentChildren, VNode } from 'preact'
import { printable } from '../../wire/printable.ts'
import { linkTo } from '../route.ts'

/** Text that someone else chose. It can neither hide characters nor reorder what stands around it. */
export function Name({ of, mono }: { of: string; mono?: boolean }): VNode {
  const text = printable(of)
  return (
    <bdi class={mono ? 'name mono' : 'name'} dir="ltr" title={text.length > 20 ? text : undefined}>
      {text}
    </bdi>
  )
}

export const NameLink = ({ page, id, name }: { page: string; id?: string; name?: string | null }): VNode => (
  <a href={linkTo(page, { id })}>
    <Name of={name ?? id ?? ''} />
  </a>
)

export const Chips = ({ names }: { names: string[] }): VNode => (
  <ul class="chips">
    {names.map((name) => (
      <li key={name}>
        <Name of={name} mono />
      </li>
    ))}
  </ul>
)

export type Tone = 'good' | 'warn' | 'bad' | 'plain'

export const Badge = ({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode => (
  <span class={`badge ${tone}`}>{children}</span>
)

/** A label and its value. One with no value is left out. */
export type Fact = [label: string, value: ComponentChildren]

export const Facts = ({ facts }: { facts: Fact[] }): VNode => (
  <dl class="facts">
    {facts
      .filter(([, value]) => value)
      .map(([label, value], index) => (
        <div key={index}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
  </dl>
)
