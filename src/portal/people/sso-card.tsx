import type { VNode } from 'preact'
import type { SsoView } from '../../admin/sign-in/sso.ts'
import { send } from '../api.ts'
import { Button } from '../ui/button.tsx'
import { Copyable } from '../ui/copyable.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { SecretField, TextField, textOf } from '../ui/fields.tsx'
import type { Input } from '../ui/form.tsx'
import { Confirm, FormDialog } from '../ui/form-dialog.tsx'
import { Card, Loaded } from '../ui/page.tsx'
import { Facts, Name } from '../ui/text.tsx'
import { useQuery } from '../use-query.ts'

const read = (form: FormData): Input => ({
  issuer: textOf(form, 'issuer'),
  client_id: textOf(form, 'client_id'),
  client_secret: textOf(form, 'client_secret') || undefined,
})

const SsoForm = ({ sso, onClose }: { sso: SsoView; onClose(): void }): VNode => (
  <FormDialog
    title="Single sign-on"
    submitLabel="Save"
    read={read}
    submit={(input) => send('POST', 'sso', input).then(onClose)}
    onClose={onClose}
  >
    <p>Register the gateway with your OpenID Connect provider as a web application, with this redirect URI:</p>
    <Copyable label="redirect URI" text={sso.redirect_uri} />
    <TextField label="Issuer" name="issuer" required inputMode="url" defaultValue={sso.issuer ?? ''} />
    <TextField label="Client id" name="client_id" required defaultValue={sso.client_id ?? ''} />
    <SecretField
      label="Client secret"
      name="client_secret"
      hint={
        sso.has_client_secret ? 'Left empty, the stored one is kept, unless the issuer or the id changes.' : undefined
      }
    />
  </FormDialog>
)

export function SsoCard(): VNode {
  const query = useQuery<SsoView>('sso')
  const [dialog, show] = useDialog()
  const sso = query.data
  const turnOff = (close: () => void): VNode => (
    <Confirm title="Turn off single sign-on?" verb="Turn off" work={() => send('DELETE', 'sso')} onClose={close}>
      People will need a link to sign in. Those who are signed in stay so.
    </Confirm>
  )
  const actions = sso && (
    <div class="row">
      <Button
        label={sso.issuer ? 'Edit' : 'Set up'}
        onClick={() => show((close) => <SsoForm sso={sso} onClose={close} />)}
      />
      {sso.issuer && <Button label="Turn off" kind="danger" onClick={() => show(turnOff)} />}
    </div>
  )
  return (
    <Card title="Single sign-on" action={actions}>
      <Loaded query={query}>
        {({ issuer, client_id }) =>
          issuer ? (
            <Facts
              facts={[
                ['Issuer', <Name key="issuer" of={issuer} />],
                ['Client id', <Name key="id" of={client_id ?? ''} mono />],
              ]}
            />
          ) : (
            <p class="card-body muted">
              Off. With an OpenID Connect provider, each person signs in with their listed email address.
            </p>
          )
        }
      </Loaded>
      {dialog}
    </Card>
  )
}
