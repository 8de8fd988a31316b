import type { ComponentChildren, VNode } from 'preact'
import { printable } from '../../wire/printable.ts'
import { Icon } from './icon.tsx'
import type { Tone } from './text.tsx'

interface Props {
  tone: Exclude<Tone, 'plain'>
  children: ComponentChildren
  action?: ComponentChildren
}

export const Notice = ({ tone, children, action }: Props): VNode => (
  <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
    <Icon name={tone === 'good' ? 'check' : 'alert'} />
    <div>{children}</div>
    {action}
  </div>
)

/** The gateway's messages name flags and fields, where a page has controls. */
const REWORDINGS: [RegExp, string][] = [
  [/(set|add) (allow_private|--allow-private)( \([^)]*\))?/g, 'tick “Allow private addresses”'],
  [/add --allow-unknown-tools \([^)]*\)/g, 'tick “Allow unknown tools” under “More rules”'],
  [/Ask the operator to [^.]*sablegw servers login \S+$/, 'Log in, or give a new token under Edit.'],
  [/(The operator can see why with|For its output, run): sablegw servers \w+ \S+$/, 'Its log may say why.'],
  [/\(--ca adds an authority\)/, '(give its certificate authority under Edit)'],
  [/ \((\w+, )?--[\w-]+(, or null)?\)/g, ''],
]

export const Message = ({ of }: { of: string }): string =>
  printable(REWORDINGS.reduce((text, [pattern, words]) => text.replace(pattern, words), of))

export const Failure = ({ error }: { error: Error | undefined }): VNode | null =>
  error?.message ? (
    <Notice tone="bad">
      <Message of={error.message} />
    </Notice>
  ) : null

export const Warnings = ({ of = [] }: { of?: string[] }): VNode => (
  <>
    {of.map((warning) => (
      <Notice key={warning} tone="warn">
        <Message of={warning} />
      </Notice>
    ))}
  </>
)
