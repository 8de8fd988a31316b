import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { AccountView, TriedAccountView } from '../../admin/servers/accounts.ts'
import { withAuthScheme } from '../../admin/servers/auth-scheme.ts'
import { send, withQuery } from '../api.ts'
import { useMe } from '../me.ts'
import { beginLogin } from '../servers/login.tsx'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { SecretField, textOf } from '../ui/fields.tsx'
import type { Input } from '../ui/form.tsx'
import { Confirm, type Editing, FormDialog } from '../ui/form-dialog.tsx'
import { Failure, Warnings } from '../ui/notice.tsx'
import { Card, Empty, Loaded, Page } from '../ui/page.tsx'
import { Badge, Name } from '../ui/text.tsx'
import { useAction } from '../use-action.ts'
import { useList } from '../use-query.ts'

function TokenForm({ account, onSaved, onClose }: Editing & { account: AccountView }): VNode {
  const { server_id, server_name, person_id: person, transport, names } = account

  function read(form: FormData): Input {
    const entryOf = (name: string, index: number): [string, string] => [name, textOf(form, `value_${index}`)]
    const values = Object.fromEntries(names.map(entryOf).filter(([, value]) => value))
    if (transport === 'stdio') return { env: values }
    const { authorization, ...headers } = values
    return { auth_header: authorization && withAuthScheme(authorization), headers }
  }

  async function save(input: Input): Promise<void> {
    const saved = await send<TriedAccountView>('POST', `mcp-servers/${server_id}/account`, { ...input, person })
    onClose()
    onSaved?.(saved)
  }

  return (
    <FormDialog title={`Connect to ${server_name}`} submitLabel="Connect" read={read} submit={save} onClose={onClose}>
      {names.map((name, index) => (
        <SecretField
          key={name}
          label={name === 'authorization' ? 'Token' : name}
          name={`value_${index}`}
          required={names.length === 1}
        />
      ))}
      <p class="hint">It is sealed, never shown again, and sent only with the calls of this person’s keys.</p>
    </FormDialog>
  )
}

/** A person's accounts on the servers that take each person's own. An admin can give or remove another's token. */
export function AccountsCard({ personId }: { personId: string }): VNode | null {
  const accounts = useList<AccountView>(withQuery('accounts', { person: personId }), 30_000)
  const isOwn = useMe().person?.id === personId
  const [saved, setSaved] = useState<{ warnings?: string[] }>()
  const [dialog, show] = useDialog()
  const loggingIn = useAction()
  if (!accounts.error && !accounts.data?.length) return null

  function row(account: AccountView): VNode {
    const { server_id, server_name, transport, connected, names } = account
    const path = withQuery(`mcp-servers/${server_id}/account`, { person: personId })
    const disconnect = (close: () => void): VNode => (
      <Confirm
        title={`Disconnect from ${server_name}?`}
        verb="Disconnect"
        work={() => send<TriedAccountView>('DELETE', path)}
        onDone={setSaved}
        onClose={close}
      >
        The credential is destroyed here, and calls to this server fail until an account is connected again.
      </Confirm>
    )
    return (
      <div key={server_id} class="row account">
        <h3>
          <Name of={server_name} />
        </h3>
        <Badge tone={connected ? 'good' : 'warn'}>{connected ? 'Connected' : 'Not connected'}</Badge>
        <div class="row">
          {isOwn && transport === 'http' && (
            <Button label="Log in" action={loggingIn} onClick={() => loggingIn.run(() => beginLogin(server_id))} />
          )}
          {names.length > 0 && (
            <Button
              label="Give a token"
              onClick={() => show((close) => <TokenForm account={account} onSaved={setSaved} onClose={close} />)}
            />
          )}
          {connected && <Button label="Disconnect" kind="danger" onClick={() => show(disconnect)} />}
        </div>
      </div>
    )
  }

  return (
    <Card title={isOwn ? 'Your accounts' : 'Their accounts'}>
      <div class="card-body stack">
        <Failure error={loggingIn.error} />
        <Warnings of={saved?.warnings} />
        <Loaded query={accounts}>{(all) => all.map(row)}</Loaded>
      </div>
      {dialog}
    </Card>
  )
}

/** Where an agent's error sends a person whose account is missing. */
export function AccountsPage(): VNode {
  const { person, has_accounts } = useMe()
  return (
    <Page title="Accounts" about="These servers take each person’s own account.">
      {person && has_accounts ? (
        <AccountsCard personId={person.id} />
      ) : (
        <Empty icon="person" title="There is nothing to connect">
          {person
            ? 'No server asks for an account of yours.'
            : 'Accounts belong to people, and you are not signed in as one.'}
        </Empty>
      )}
    </Page>
  )
}
