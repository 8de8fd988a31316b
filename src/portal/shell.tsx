import type { VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import type { ApprovalList } from '../admin/approvals/operations.ts'
import type { KillSwitchView } from '../admin/kill-switch.ts'
import { ActivityPage } from './activity/page.tsx'
import { signOut } from './api.ts'
import { ApprovalsPage } from './approvals/page.tsx'
import { KeyPage } from './keys/key-page.tsx'
import { KeysPage } from './keys/keys-page.tsx'
import { MandatePage } from './keys/mandate-page.tsx'
import { MandatesPage } from './keys/mandates-page.tsx'
import { PoliciesPage } from './keys/policies-page.tsx'
import { useMe, type Viewer } from './me.ts'
import { PausedNotice } from './overview/kill-switch.tsx'
import { OverviewPage } from './overview/overview-page.tsx'
import { AccountsPage } from './people/accounts.tsx'
import { MyPage } from './people/my-page.tsx'
import { PeoplePage } from './people/people-page.tsx'
import { PersonPage } from './people/person-page.tsx'
import { linkTo, type Route, useRoute } from './route.ts'
import { RunsPage } from './runs/list-page.tsx'
import { RunPage } from './runs/run-page.tsx'
import { LoginPage } from './servers/login.tsx'
import { ServerPage } from './servers/server-page.tsx'
import { ServersPage } from './servers/servers-page.tsx'
import { Brand } from './ui/brand.tsx'
import { Icon, type IconName } from './ui/icon.tsx'
import { Failure } from './ui/notice.tsx'
import { Empty, Page } from './ui/page.tsx'
import { Name } from './ui/text.tsx'
import { useAction } from './use-action.ts'
import { type Query, useQuery } from './use-query.ts'
import { VerifyPage } from './verify/page.tsx'

/** A section's link leads to the first of its pages. */
const SECTIONS: [label: string, icon: IconName, pages: [string, ...string[]]][] = [
  ['Overview', 'overview', ['']],
  ['Servers', 'server', ['servers']],
  ['Keys', 'key', ['keys', 'policies', 'mandates', 'people']],
  ['Activity', 'activity', ['activity', 'runs']],
  ['Approvals', 'inbox', ['approvals']],
  ['Verify', 'shield', ['verify']],
]

function mayOpen({ readsAll, decides }: Viewer, page: string): boolean {
  if (page === 'approvals') return decides
  return readsAll || !['servers', 'policies', 'mandates', 'people'].includes(page)
}

interface Shared {
  me: Viewer
  approvals: Query<ApprovalList>
  paused: boolean | undefined
}

function pageFor({ page, params }: Route, { me, approvals, paused }: Shared): VNode {
  const { id } = params
  if (!mayOpen(me, page)) {
    return (
      <Page title="Not for your role">
        <Empty icon="shield" title={`You are signed in as ${me.role === 'member' ? 'a' : 'an'} ${me.role}`}>
          That role cannot open this page. An admin can change it.
        </Empty>
      </Page>
    )
  }
  switch (page) {
    case 'servers':
      return id ? <ServerPage key={id} id={id} /> : <ServersPage />
    case 'keys':
      return id ? <KeyPage key={id} id={id} /> : <KeysPage params={params} />
    case 'policies':
      return <PoliciesPage />
    case 'mandates':
      return id ? <MandatePage key={id} id={id} /> : <MandatesPage />
    case 'people':
      return id ? <PersonPage key={id} id={id} /> : <PeoplePage />
    case 'activity':
      return <ActivityPage params={params} />
    case 'runs':
      return id ? <RunPage key={id} id={id} params={params} /> : <RunsPage params={params} />
    case 'approvals':
      return <ApprovalsPage key={id} id={id} approvals={approvals} />
    case 'accounts':
      return <AccountsPage />
    case 'login':
      return <LoginPage params={params} />
    case 'verify':
      return <VerifyPage />
  }
  if (me.person && (page === 'me' || !me.readsAll)) return <MyPage person={me.person} />
  return <OverviewPage rangeName={params.range} paused={paused} />
}

export function Shell(): VNode {
  const route = useRoute()
  const me = useMe()
  const approvals = useQuery<ApprovalList>(me.decides && 'approvals', route.page === 'approvals' ? 1500 : 5000)
  const killSwitch = useQuery<KillSwitchView>('kill-switch', 5000)
  const leaving = useAction()
  const waiting = approvals.data?.data.length ?? 0
  const main = useRef<HTMLElement>(null)

  // As a new document would: a screen reader starts over, and Tab goes on from the page's top.
  useLayoutEffect(() => {
    main.current?.focus({ preventScroll: true })
    scrollTo(0, 0)
  }, [route.page, route.params.id, route.params.before, route.params.after, route.params.offset])

  return (
    <div class="shell">
      <header class="sidebar">
        <Brand />
        <nav aria-label="Sections">
          {SECTIONS.filter(([, , [first]]) => mayOpen(me, first)).map(([label, icon, pages]) => (
            <a key={label} href={linkTo(pages[0])} aria-current={pages.includes(route.page) ? 'page' : undefined}>
              <Icon name={icon} />
              {label}
              {label === 'Approvals' && waiting > 0 && <span class="count">{waiting}</span>}
            </a>
          ))}
        </nav>
        <div class="signed-in">
          {me.person && (
            <a class="button quiet" href={linkTo('me')}>
              <Icon name="person" />
              <Name of={me.person.name} />
            </a>
          )}
          <button type="button" class="quiet" onClick={() => leaving.run(signOut)}>
            <Icon name="signOut" />
            Sign out
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <Failure error={leaving.error} />
        {killSwitch.data?.paused && <PausedNotice state={killSwitch.data} />}
        {pageFor(route, { me, approvals, paused: killSwitch.data?.paused })}
      </main>
    </div>
  )
}
