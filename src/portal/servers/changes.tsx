import type { VNode } from 'preact'
import type { ServerDetails } from '../../admin/servers/show.ts'
import { send } from '../api.ts'
import { useMe } from '../me.ts'
import { Button } from '../ui/button.tsx'
import { Failure } from '../ui/notice.tsx'
import { Card } from '../ui/page.tsx'
import { usePaging } from '../ui/table.tsx'
import { Badge, Name } from '../ui/text.tsx'
import { useAction } from '../use-action.ts'
import { Diff } from './diff.tsx'

export function Changes({ server }: { server: ServerDetails }): VNode {
  const { isAdmin } = useMe()
  const action = useAction()
  const [changes, pager] = usePaging(server.changes, 10)
  const shown = changes.map(({ seen_fp }) => seen_fp).join()
  // By fingerprint, so that only the definition on screen is accepted, even if it has changed again since.
  const accept = (fingerprint: string): Promise<void> =>
    action.run(() => send('POST', `mcp-servers/${server.id}/accept`, { fingerprints: [fingerprint] }))
  return (
    <Card title="Changed definitions">
      <div class="card-body stack">
        <p class="muted">
          A model follows what a definition says, so read each change before you accept it.{' '}
          {server.pin
            ? 'Until then, these tools are refused.'
            : 'This server is not pinned, so calls go on meanwhile, but rules by class take a new or relabelled tool for the riskier kind.'}
        </p>
        <Failure error={action.error} />
        {changes.map(({ tool, accepted_fp, seen_fp, diff }) => (
          <div key={seen_fp} class="stack tight">
            <div class="row spread">
              <h3>
                <Name of={tool} mono />
              </h3>
              {accepted_fp === null && <Badge tone="warn">New</Badge>}
              {isAdmin && <Button label="Accept" action={action} meaning={shown} onClick={() => accept(seen_fp)} />}
            </div>
            <Diff lines={diff} />
          </div>
        ))}
      </div>
      {pager}
    </Card>
  )
}
