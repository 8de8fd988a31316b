import type { VNode } from 'preact'
import type { KeyView } from '../../admin/keys/view.ts'
import type { MandateView } from '../../admin/mandates/operations.ts'
import { longTime } from '../format.ts'
import { Card, Loaded, PendingPage } from '../ui/page.tsx'
import { ruleFacts } from '../ui/rules.tsx'
import { useList, useQuery } from '../use-query.ts'
import { inTreeOrder, KeyTree } from './key-tree.tsx'
import { LimitedPage } from './limited-page.tsx'
import { MandateForm } from './mandate-form.tsx'

const BACK: [string, string] = ['mandates', 'Mandates']

export function MandatePage({ id }: { id: string }): VNode {
  const { data: mandate, error } = useQuery<MandateView>(`mandates/${encodeURIComponent(id)}`, 5000)
  const keys = useList<KeyView>('keys', 15_000)
  if (!mandate) return <PendingPage title="Mandate" back={BACK} error={error} />

  const branches = inTreeOrder(keys.data?.filter(({ mandate_id }) => mandate_id === mandate.id) ?? [])
  return (
    <LimitedPage
      of={mandate}
      back={BACK}
      error={error}
      access={[...ruleFacts(mandate), ['Created', longTime(mandate.created_at)]]}
      editor={(editing) => <MandateForm current={mandate} {...editing} />}
      revoking="Every key under this mandate stops working at once."
    >
      <Card title="Its keys">
        <Loaded query={keys}>
          {() =>
            branches.length > 0 ? (
              <KeyTree branches={branches} />
            ) : (
              <p class="nothing">Choose this mandate when you create a key.</p>
            )
          }
        </Loaded>
      </Card>
    </LimitedPage>
  )
}
