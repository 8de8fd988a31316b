import type { VNode } from 'preact'
import { type Action, useSteady } from '../use-action.ts'
import { Icon, type IconName } from './icon.tsx'

interface Props {
  label: string
  icon?: IconName
  kind?: 'primary' | 'danger' | 'primary danger'
  disabled?: boolean
  /** What the button starts. It spins while that is pending, and takes no press until it is over. */
  action?: Action
  /** What a press would act on. The button takes none for a moment after this appears or changes. */
  meaning?: string | number | boolean
  /** Without it, the button submits its form. */
  onClick?(): void
}

export function Button({ label, icon, kind, disabled, action, meaning, onClick }: Props): VNode {
  const isResting = !useSteady(meaning) || action?.state === 'pending' || action?.state === 'done'
  return (
    <button
      type={onClick ? 'button' : 'submit'}
      class={kind}
      disabled={disabled}
      aria-disabled={isResting || undefined}
      aria-busy={action?.state === 'pending'}
      onClick={(event) => (isResting ? event.preventDefault() : onClick?.())}
    >
      {icon && <Icon name={icon} />}
      {label}
    </button>
  )
}
