import type { VNode } from 'preact'
import type { MandateView } from '../../admin/mandates/operations.ts'
import { longTime } from '../format.ts'
import { type PageLink, PendingPage } from '../ui/page.tsx'
import { ruleFacts } from '../ui/rules.tsx'
import { useQuery } from '../use-query.ts'
import { KeysCard } from './key-tree.tsx'
import { LimitedPage } from './limited-page.tsx'
import { MandateForm } from './mandate-form.tsx'

const BACK: PageLink = ['mandates', 'Mandates']

export function MandatePage({ id }: { id: string }): VNode {
  const { data: mandate, error } = useQuery<MandateView>(`mandates/${encodeURIComponent(id)}`, 5000)
  if (!mandate) return <PendingPage title="Mandate" back={BACK} error={error} />
  return (
    <LimitedPage
      of={mandate}
      back={BACK}
      error={error}
      access={[...ruleFacts(mandate), ['Created', longTime(mandate.created_at)]]}
      editor={(editing) => <MandateForm current={mandate} {...editing} />}
      revoking="Every key under this mandate stops working at once."
    >
      <KeysCard
        title="Its keys"
        filter={{ mandate_id: mandate.id }}
        whenEmpty="Choose this mandate when you create a key."
      />
    </LimitedPage>
  )
}
