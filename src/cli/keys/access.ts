import { showKeyAccess } from '../../admin/keys/access.ts'
import { byName } from '../frame/by-name.ts'
import type { Command } from '../frame/command.ts'
import { listing } from '../rules/describe.ts'

export const access: Command = byName(showKeyAccess, ({ data }) => {
  const hasLabels = data.some(({ tools }) => tools.some(({ labels }) => labels))
  const rows = data.flatMap((server) =>
    server.tools.map(({ name, needs_approval, classes, labels }) => [
      `${server.name}/${name}`,
      server.enabled ? (needs_approval ? 'with approval' : 'yes') : 'server disabled',
      classes.join(' '),
      labels?.join(' ') ?? '',
    ]),
  )
  return listing(['TOOL', 'MAY CALL', 'CLASSES', hasLabels ? 'LABELS' : ''], rows, 'This key may call no known tool.')
})
