import type { VNode } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'
import type { Me } from '../admin/people/me.ts'
import type { SsoFailure } from '../admin/sign-in/sso.ts'
import { apiEvents, isSignedIn, signIn } from './api.ts'
import { MeContext } from './me.ts'
import { ConsentPage } from './people/consent-page.tsx'
import { takeWantedPage, useRoute } from './route.ts'
import { Shell } from './shell.tsx'
import { SignedOut } from './signed-out.tsx'
import { Brand } from './ui/brand.tsx'
import { Loaded } from './ui/page.tsx'
import { useQuery } from './use-query.ts'

const SSO_FAILURES = new Map<string, string>(
  Object.entries({
    provider: 'The provider did not sign you in. If that is unexpected, the gateway’s log says why.',
    expired: 'That sign-in took too long, or was started in another browser. Try again.',
    unverified: 'The provider has not verified your email address.',
    unlisted: 'Nobody on this gateway has your email address. Ask an admin to add you.',
  } satisfies Record<SsoFailure, string>),
)

interface Session {
  state: 'starting' | 'in' | 'out'
  failure?: Error
}

function SignedIn(): VNode {
  const me = useQuery<Me>('me', 30_000)
  const { page, params } = useRoute()
  if (!me.data) {
    return (
      <main class="alone">
        {me.error && <Brand />}
        <Loaded query={me}>{() => null}</Loaded>
      </main>
    )
  }
  return (
    <MeContext.Provider value={me.data}>
      {page === 'consent' ? <ConsentPage key={params.id} id={params.id ?? ''} /> : <Shell />}
    </MeContext.Provider>
  )
}

export function App(): VNode | null {
  const [{ state, failure }, setSession] = useState<Session>({ state: 'starting' })

  useLayoutEffect(() => {
    const settle = (failure?: Error): void => setSession({ state: isSignedIn() ? 'in' : 'out', failure })

    /** A link, or the way back from the provider. */
    function finishSignIn(): boolean {
      const [, failed, value] = /^#sign-in(-failed)?=(.+)/.exec(location.hash) ?? []
      if (value === undefined) return false
      setSession({ state: 'starting' })
      history.replaceState(null, '', takeWantedPage())
      if (failed) settle(new Error(SSO_FAILURES.get(value) ?? 'The sign-in failed.'))
      else signIn(value).catch(settle)
      return true
    }

    apiEvents.addEventListener('session', () => settle())
    addEventListener('storage', () => {
      settle()
      // Another tab may have signed in as someone else.
      apiEvents.dispatchEvent(new Event('change'))
    })
    addEventListener('hashchange', finishSignIn)
    if (!finishSignIn()) settle()
  }, [])

  if (state === 'starting') return null
  return state === 'in' ? <SignedIn /> : <SignedOut failure={failure} />
}
