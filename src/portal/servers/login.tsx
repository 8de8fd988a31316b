/** An OAuth login to a server: the browser goes there, and comes back to `LoginPage`. */

import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { LoginResult } from '../../admin/servers/login-steps.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import { PORTAL_REDIRECT_PATH } from '../../upstream/oauth/client-metadata.ts'
import { request, send } from '../api.ts'
import { useMe } from '../me.ts'
import { linkTo } from '../route.ts'
import { Copyable } from '../ui/copyable.tsx'
import { Check, More, SecretField, TextField, textOf } from '../ui/fields.tsx'
import type { Input } from '../ui/form.tsx'
import { FormDialog } from '../ui/form-dialog.tsx'
import { Notice, Warnings } from '../ui/notice.tsx'
import { Loaded, Page } from '../ui/page.tsx'
import { Name } from '../ui/text.tsx'
import type { Query } from '../use-query.ts'

export async function beginLogin(serverId: string, options: Input = {}): Promise<void> {
  const { url } = await (await request('POST', `mcp-servers/${serverId}/login`, options)).json()
  // The server chose it.
  if (!/^https?:/.test(url)) throw new Error('The server’s login page is not a web address.')
  location.assign(url)
}

const read = (form: FormData): Input => ({
  ...Object.fromEntries(
    ['client_id', 'client_secret', 'scope', 'issuer'].map((name) => [name, textOf(form, name) || undefined]),
  ),
  ...Object.fromEntries(['assume_pkce', 'omit_resource'].map((name) => [name, form.has(name) || undefined])),
})

export const LoginForm = ({ server, onClose }: { server: ServerView; onClose(): void }): VNode => (
  <FormDialog
    title={`Log in to ${server.name}`}
    submitLabel="Log in"
    read={read}
    submit={(options) => beginLogin(server.id, options)}
    onClose={onClose}
  >
    <p>
      You go to the server’s own login page, and come back here.{' '}
      {server.per_person
        ? 'The login is for your own keys.'
        : 'Every key that may use this server then acts with that login.'}
    </p>
    <More label="A client that was registered by hand">
      <Copyable label="redirect URL" text={server.proxy_url.replace(/\/v1\/mcp\/servers\/.*/, PORTAL_REDIRECT_PATH)} />
      <TextField label="Client id" name="client_id" hint="Register the redirect URL above for it." />
      <SecretField label="Client secret" name="client_secret" />
      <TextField label="Scopes" name="scope" placeholder="Those that the server names" />
      <TextField label="Issuer" name="issuer" placeholder="The one that the server names" />
      <Check label="Go on though PKCE is not advertised" name="assume_pkce" />
      <Check label="Ask for the token by its scopes alone" name="omit_resource" />
    </More>
  </FormDialog>
)

export function LoginPage({ params: { state, code, iss, error } }: { params: Record<string, string> }): VNode {
  const [query, setQuery] = useState<Query<LoginResult>>({})
  const { has_accounts } = useMe()

  useEffect(() => {
    history.replaceState(null, '', linkTo(has_accounts ? 'accounts' : 'servers'))
    send<LoginResult>('POST', 'logins', { state, code, iss, error }).then(
      (data) => setQuery({ data }),
      (error) => setQuery({ error }),
    )
  }, [])

  return (
    <Page title="Log in to a server">
      <Loaded query={query}>
        {({ server_id, server_name, works, warnings, server }) => (
          <>
            <Notice tone={works ? 'good' : 'warn'}>
              You are logged in to <Name of={server_name} />
              {works ? ', and it answers.' : ', but its test failed.'}{' '}
              <a href={server ? linkTo('servers', { id: server_id }) : linkTo('me')}>
                {server ? 'Go to its page' : 'Go to your page'}
              </a>
            </Notice>
            <Warnings of={warnings} />
          </>
        )}
      </Loaded>
    </Page>
  )
}
