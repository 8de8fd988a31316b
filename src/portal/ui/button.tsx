import type { VNode } from 'preact'
import { Icon, type IconName } from './icon.tsx'

interface Props {
  label: string
  icon?: IconName
  kind?: 'primary' | 'danger'
  disabled?: boolean
  onClick(): void
}

export const Button = ({ label, icon, kind, disabled, onClick }: Props): VNode => (
  <button type="button" class={kind} disabled={disabled} onClick={onClick}>
    {icon && <Icon name={icon} />}
    {label}
  </button>
)
