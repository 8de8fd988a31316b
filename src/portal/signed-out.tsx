import type { VNode } from 'preact'
import { linkTo, useRoute } from './route.ts'
import { Brand } from './ui/brand.tsx'
import { Copyable } from './ui/copyable.tsx'
import { Failure } from './ui/notice.tsx'
import { useTitle } from './ui/page.tsx'
import { VerifyPage } from './verify/page.tsx'

export function SignedOut({ linkError }: { linkError?: Error }): VNode {
  const isVerifying = useRoute().page === 'verify'
  return (
    <main class={isVerifying ? 'alone wide-alone' : 'alone'}>
      <Brand />
      {isVerifying ? <VerifyPage /> : <SignIn linkError={linkError} />}
    </main>
  )
}

function SignIn({ linkError }: { linkError?: Error }): VNode {
  useTitle('Sign in')
  return (
    <>
      <div class="card padded stack">
        <h1>Sign in</h1>
        <Failure error={linkError} />
        <p class="muted">There is no password. Run this on the gateway’s machine, and open the link that it prints.</p>
        <Copyable label="command" text="sablegw portal" />
      </div>
      <p class="muted">
        You can <a href={linkTo('verify')}>verify a receipt</a> without signing in.
      </p>
    </>
  )
}
