import type { VNode } from 'preact'
import type { ConsentView } from '../../admin/sign-in/consent.ts'
import { request } from '../api.ts'
import { PolicyField, readAccess, ServersField, WithChoices } from '../keys/access-fields.tsx'
import { BudgetFields, readBudgets } from '../keys/limit-fields.tsx'
import { useMe } from '../me.ts'
import { Brand } from '../ui/brand.tsx'
import { Button } from '../ui/button.tsx'
import { Form, type Input } from '../ui/form.tsx'
import { Failure, Notice } from '../ui/notice.tsx'
import { Loaded, useTitle } from '../ui/page.tsx'
import { Facts, Name } from '../ui/text.tsx'
import { useAction, useTimesFocused } from '../use-action.ts'
import { useFirst, useQuery } from '../use-query.ts'

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]']

const read = (form: FormData): Input => ({ ...readAccess(form), ...readBudgets(form) })

const isSite = ({ protocol, hostname }: URL): boolean => protocol === 'https:' && !LOOPBACK.includes(hostname)

/** Who gets the access. Unlike the client's name, this cannot be made up. */
function Recipient({ redirect }: { redirect: URL }): VNode {
  const { protocol, host, href } = redirect
  const program =
    protocol === 'http:' ? `A program on this device, at ${host}` : `Whatever opens ${protocol}//${host} on this device`
  return (
    <>
      <strong>
        <Name of={isSite(redirect) ? host : program} />
      </strong>
      <span class="hint">
        <Name of={href} mono />
      </span>
    </>
  )
}

function nameTrust(clientId: string, redirect: URL): string {
  if (!URL.canParse(clientId)) return 'Its own word, which nobody has checked'
  const caveat = isSite(redirect) ? '' : ', though any program on this device can use that name'
  return `As published by ${new URL(clientId).host}${caveat}`
}

function Consent({ path, asked }: { path: string; asked: ConsentView }): VNode {
  const { person, makesKeys, servers } = useMe()
  const allowing = useAction()
  const denying = useAction()
  const timesFocused = useTimesFocused()
  const server = asked.server && (servers.find(({ id }) => id === asked.server)?.name ?? asked.server)
  const redirect = new URL(asked.redirect_uri)

  async function answer(verb: 'allow' | 'deny', choices?: Input): Promise<void> {
    location.assign((await (await request('POST', `${path}/${verb}`, choices)).json()).redirect_to)
  }

  return (
    <Form action={allowing} read={read} submit={(choices) => answer('allow', choices)}>
      <div class="stack">
        <h1>
          Allow <Name of={asked.client_name?.slice(0, 80) ?? 'this client'} /> to call tools?
        </h1>
        <Facts
          facts={[
            ['Access goes to', <Recipient key="recipient" redirect={redirect} />],
            ['Its name', <Name key="trust" of={nameTrust(asked.client_id, redirect)} />],
            ['It acts as', person && <Name of={person.name} />],
            ['Server', server && <Name of={server} />],
          ]}
        />
        {makesKeys ? (
          <>
            {!server && <ServersField />}
            <PolicyField none={person?.policy_name ? 'No other than yours' : 'None: all that the servers permit'} />
            <BudgetFields />
            <p class="hint">
              Allow it only if you have just asked it to connect. It gets a key of its own, which you can revoke under
              Keys.
            </p>
          </>
        ) : (
          <Notice tone="warn">
            You can connect clients once an admin has given you a policy, a budget or servers.
          </Notice>
        )}
        <Failure error={allowing.error ?? denying.error} />
        <div class="pair">
          <Button label="Deny" action={denying} onClick={() => denying.run(() => answer('deny'))} />
          <Button label="Allow" kind="primary" disabled={!makesKeys} action={allowing} meaning={timesFocused} />
        </div>
      </div>
    </Form>
  )
}

export function ConsentPage({ id }: { id: string }): VNode {
  const path = `consents/${encodeURIComponent(id)}`
  const query = useFirst(useQuery<ConsentView>(`${path}/request`))
  useTitle('Connect a client')
  return (
    <main class="alone consent">
      <Brand />
      <div class="card padded stack">
        {!query.data && <h1>Connect a client</h1>}
        <Loaded query={query}>
          {(asked) => (
            <WithChoices>
              <Consent path={path} asked={asked} />
            </WithChoices>
          )}
        </Loaded>
      </div>
    </main>
  )
}
