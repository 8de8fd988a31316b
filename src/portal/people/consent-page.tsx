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

/** Who gets the access. Unlike the client's name, this cannot be made up. */
function Recipient({ uri }: { uri: string }): VNode {
  const { protocol, hostname, host } = new URL(uri)
  const isSite = protocol === 'https:' && !LOOPBACK.includes(hostname)
  return (
    <>
      <strong>{isSite ? <Name of={host} /> : 'A program on this device'}</strong>
      <span class="hint">
        <Name of={uri} mono />
      </span>
    </>
  )
}

function Consent({ path, asked }: { path: string; asked: ConsentView }): VNode {
  const { person, makesKeys, servers } = useMe()
  const allowing = useAction()
  const denying = useAction()
  const timesFocused = useTimesFocused()
  const server = asked.server && (servers.find(({ id }) => id === asked.server)?.name ?? asked.server)
  const publisher = URL.canParse(asked.client_id) && new URL(asked.client_id).host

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
            ['Access goes to', <Recipient key="recipient" uri={asked.redirect_uri} />],
            [
              'Its name',
              publisher ? <Name of={`As published by ${publisher}`} /> : 'Its own word, which nobody has checked',
            ],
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
