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

export const Failure = ({ error }: { error: Error | undefined }): VNode | null =>
  error ? <Notice tone="bad">{printable(error.message)}</Notice> : null

export const Warnings = ({ of = [] }: { of?: string[] }): VNode => (
  <>
    {of.map((warning) => (
      <Notice key={warning} tone="warn">
        {printable(warning)}
      </Notice>
    ))}
  </>
)
