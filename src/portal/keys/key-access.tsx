import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { ServerAccess } from '../../admin/keys/access.ts'
import type { KeyView } from '../../admin/keys/view.ts'
import { counted } from '../format.ts'
import { useMe } from '../me.ts'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { Card, Loaded } from '../ui/page.tsx'
import { Chips, Facts, Name } from '../ui/text.tsx'
import { useList } from '../use-query.ts'
import { SuggestedPolicy } from './suggested-policy.tsx'
import { TryTool } from './try-tool.tsx'

/** Its tools are drawn only once it is opened, since there may be thousands. */
function ServerTools({ of }: { of: ServerAccess }): VNode {
  const [isOpen, setOpen] = useState(false)
  const [gated, free] = [true, false].map((needs) =>
    of.tools.filter((tool) => tool.needs_approval === needs).map(({ name }) => name),
  ) as [string[], string[]]
  const summary = [
    counted(of.tools.length, 'tool'),
    gated.length > 0 && `${gated.length} with approval`,
    of.prompts && 'prompts',
    of.resources && 'resources',
    !of.enabled && 'disabled now',
  ]
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <strong>
          <Name of={of.name} />
        </strong>{' '}
        · {summary.filter(Boolean).join(', ')}
      </summary>
      {isOpen && (
        <div class="stack">
          <Facts
            facts={[
              ['Tools', free.length > 0 && <Chips names={free} />],
              ['Need approval', gated.length > 0 && <Chips names={gated} />],
            ]}
          />
        </div>
      )}
    </details>
  )
}

/** What is left once the rules of the servers, the key and all above it have had their say. */
export function KeyAccess({ of }: { of: KeyView }): VNode {
  const access = useList<ServerAccess>(`keys/${of.id}/access`, 30_000)
  const { person, role, readsAll } = useMe()
  const [dialog, show] = useDialog()
  const callable = access.data?.filter(({ tools }) => tools.length > 0) ?? []
  const mayTry = role !== 'auditor' && (of.owner_id ?? person?.id) === person?.id && callable.length > 0
  const actions = (
    <div class="row">
      {mayTry && (
        <Button
          label="Try a tool"
          onClick={() => show((close) => <TryTool of={of} servers={callable} onClose={close} />)}
        />
      )}
      {readsAll && (
        <Button label="Suggest a policy" onClick={() => show((close) => <SuggestedPolicy of={of} onClose={close} />)} />
      )}
    </div>
  )
  return (
    <Card title="What it can call" action={actions}>
      <Loaded query={access}>
        {(servers) =>
          servers.length > 0 ? (
            <div class="card-body stack tight">
              {servers.map((server) => (
                <ServerTools key={server.id} of={server} />
              ))}
            </div>
          ) : (
            <p class="nothing">No server is open to it.</p>
          )
        }
      </Loaded>
      {dialog}
    </Card>
  )
}
