import type { VNode } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'
import { apiEvents, isSignedIn, signIn } from './api.ts'
import { Shell } from './shell.tsx'
import { SignedOut } from './signed-out.tsx'

interface Session {
  state: 'starting' | 'in' | 'out'
  linkError?: Error
}

export function App(): VNode | null {
  const [{ state, linkError }, setSession] = useState<Session>({ state: 'starting' })

  useLayoutEffect(() => {
    const settle = (linkError?: Error): void => setSession({ state: isSignedIn() ? 'in' : 'out', linkError })

    function spendLink(): boolean {
      const token = /^#sign-in=(.+)/.exec(location.hash)?.[1]
      if (token === undefined) return false
      history.replaceState(null, '', '#/')
      signIn(token).catch(settle)
      return true
    }

    apiEvents.addEventListener('session', () => settle())
    addEventListener('storage', () => settle())
    addEventListener('hashchange', spendLink)
    if (!spendLink()) settle()
  }, [])

  if (state === 'starting') return null
  return state === 'in' ? <Shell /> : <SignedOut linkError={linkError} />
}
