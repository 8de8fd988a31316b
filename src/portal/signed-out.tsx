import type { VNode } from 'preact'
import { keepWantedPage, linkTo, useRoute } from './route.ts'
import { Brand } from './ui/brand.tsx'
import { Copyable } from './ui/copyable.tsx'
import { More } from './ui/fields.tsx'
import { Failure } from './ui/notice.tsx'
import { useTitle } from './ui/page.tsx'
import { useQuery } from './use-query.ts'
import { VerifyPage } from './verify/page.tsx'

export function SignedOut({ failure }: { failure?: Error }): VNode {
  const { page } = useRoute()
  return (
    <main class={page === 'verify' ? 'alone wide-alone' : 'alone'}>
      <Brand />
      {page === 'verify' ? <VerifyPage /> : <SignIn isForClient={page === 'consent'} failure={failure} />}
    </main>
  )
}

function SignIn({ isForClient, failure }: { isForClient: boolean; failure?: Error }): VNode {
  const { sso_url, has_people } = useQuery<{ sso_url: string | null; has_people: boolean }>('sign-in').data ?? {}
  useTitle('Sign in')
  keepWantedPage()
  const byLink = (
    <>
      <p class="muted">There is no password. Run this on the gateway’s machine, and open the link that it prints.</p>
      <Copyable label="command" text={has_people ? 'sablegw portal --as YOUR-NAME' : 'sablegw portal'} />
      {has_people && <p class="hint">An admin can run it for you, and send you the link.</p>}
    </>
  )
  return (
    <>
      <div class="card padded stack">
        <h1>Sign in</h1>
        <Failure error={failure} />
        {isForClient && <p>A client asks to connect. Once you have signed in, you can allow it here.</p>}
        {sso_url && (
          <a class="button primary" href={sso_url}>
            Sign in with your team’s account
          </a>
        )}
        {sso_url ? <More label="Sign in by link">{byLink}</More> : byLink}
      </div>
      <p class="muted">
        You can <a href={linkTo('verify')}>verify a receipt</a> without signing in.
      </p>
    </>
  )
}
