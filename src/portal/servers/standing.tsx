import type { VNode } from 'preact'
import type { ServerView } from '../../admin/servers/view.ts'
import { Badge } from '../ui/text.tsx'

export function ServerStanding({ server }: { server: ServerView }): VNode {
  if (!server.enabled) return <Badge tone="plain">Disabled</Badge>
  if (server.transport === null || server.health?.problem) return <Badge tone="bad">Failing</Badge>
  if (server.changed_tools.length > 0) return <Badge tone="warn">Tools changed</Badge>
  return server.health ? <Badge tone="good">Healthy</Badge> : <Badge tone="plain">Not tried</Badge>
}

export const addressOf = ({ url, program }: ServerView): string => url ?? program ?? 'Its address is lost'
