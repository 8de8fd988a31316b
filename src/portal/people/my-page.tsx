import type { VNode } from 'preact'
import type { usage } from '../../admin/ledger/usage.ts'
import type { PersonView } from '../../admin/people/view.ts'
import { type Answer, withQuery } from '../api.ts'
import { words } from '../format.ts'
import { useMe } from '../me.ts'
import { linkTo } from '../route.ts'
import { ONE_URL } from '../ui/connect.tsx'
import { Copyable } from '../ui/copyable.tsx'
import { Failure, Notice } from '../ui/notice.tsx'
import { Card, Page } from '../ui/page.tsx'
import { Badge, Facts } from '../ui/text.tsx'
import { Totals } from '../ui/totals.tsx'
import { useQuery } from '../use-query.ts'
import { AccountsCard } from './accounts.tsx'
import { boundFacts } from './person-page.tsx'

/** A person's own page, which is a member's overview. */
export function MyPage({ person }: { person: PersonView }): VNode {
  const { has_accounts } = useMe()
  const sums = useQuery<Answer<typeof usage>>(
    withQuery('usage', { by: 'day', since: '30d', person: person.id }),
    10_000,
  )
  return (
    <Page
      title={person.name}
      badge={<Badge tone="plain">{words(person.role)}</Badge>}
      about="Your calls of the last 30 days."
    >
      <Failure error={sums.error} />
      <Totals of={sums.data?.total} />
      {has_accounts && <AccountsCard personId={person.id} />}
      {person.may_make_keys ? (
        <div class="columns">
          <Card title="Connect a client">
            <div class="card-body stack tight">
              <p class="muted">
                Add this URL to your MCP client, and click Allow when it sends you here. For a client that cannot sign
                in, <a href={linkTo('keys')}>create a key</a>.
              </p>
              <Copyable label="URL" text={ONE_URL} />
            </div>
          </Card>
          <Card title="Bounds of all your keys">
            <Facts facts={boundFacts(person)} />
          </Card>
        </div>
      ) : (
        person.role !== 'auditor' && (
          <Notice tone="warn">
            You can make keys and connect clients once an admin has given you a policy, a budget or servers.
          </Notice>
        )
      )}
    </Page>
  )
}
