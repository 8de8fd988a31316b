import type { ComponentChildren, VNode } from 'preact'
import type { KeyView } from '../../admin/keys/view.ts'
import { send } from '../api.ts'
import { longTime } from '../format.ts'
import { useMe } from '../me.ts'
import { linkTo } from '../route.ts'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { Confirm } from '../ui/form-dialog.tsx'
import { type PageLink, PendingPage } from '../ui/page.tsx'
import { allowlist, restrictionFacts, ruleFacts } from '../ui/rules.tsx'
import { type Fact, Name, NameLink } from '../ui/text.tsx'
import { useQuery } from '../use-query.ts'
import { FlowState } from './flow-state.tsx'
import { KeyAccess } from './key-access.tsx'
import { KeyForm } from './key-form.tsx'
import { KeysCard } from './key-tree.tsx'
import { LimitedPage } from './limited-page.tsx'
import { type Created, NewKey } from './new-key.tsx'

const BACK: PageLink = ['keys', 'Keys']

function KeyLink({ id }: { id: string }): VNode {
  return <NameLink page="keys" id={id} name={useQuery<KeyView>(`keys/${id}`).data?.name} />
}

/** "All" would overstate the access of a key that something above it binds. */
function accessFacts(key: KeyView, readsAll: boolean): Fact[] {
  const { parent_id, mandate_id, owner_id, run_id, server_names } = key
  const link = (page: string, id: string | undefined, name: string | null): ComponentChildren =>
    name && (readsAll ? <NameLink page={page} id={id} name={name} /> : <Name of={name} />)
  const above = [
    parent_id && 'the keys above it',
    mandate_id && 'its mandate',
    owner_id && 'its owner’s bounds',
  ].filter(Boolean)
  const inherited = `Only what ${new Intl.ListFormat('en').format(above as string[])} allow${parent_id || owner_id ? '' : 's'}`
  return [
    ['Owner', link('people', owner_id ?? undefined, key.owner_name)],
    ['Client', key.client_id && <Name of={key.client_id} mono />],
    ['Delegated from', parent_id && <KeyLink id={parent_id} />],
    ['Run', run_id && <NameLink page="runs" id={run_id} />],
    ['Mandate', link('mandates', mandate_id ?? undefined, key.mandate_name)],
    ['Policy', link('policies', undefined, key.policy_name)],
    ['Reaches', above.length > 0 && inherited],
    ['Servers', (server_names || above.length === 0) && allowlist(server_names)],
    ...(above.length > 0 ? restrictionFacts(key) : ruleFacts(key)),
    ['Created', longTime(key.created_at)],
    ['Revoked', key.revoked_at && longTime(key.revoked_at)],
  ]
}

function RotateButton({ of }: { of: KeyView }): VNode {
  const [dialog, show] = useDialog()
  const reveal = (created: Created): void => show((close) => <NewKey created={created} onClose={close} />)
  const confirm = (close: () => void): VNode => (
    <Confirm
      title={`Rotate ${of.name}?`}
      verb="Rotate"
      work={() => send<Created>('POST', `keys/${of.id}/rotate`)}
      onDone={reveal}
      onClose={close}
    >
      The key gets a new secret, and the old one stops working at once. Its rules and spend stay.
    </Confirm>
  )
  return (
    <>
      <Button label="Rotate" onClick={() => show(confirm)} />
      {dialog}
    </>
  )
}

export function KeyPage({ id }: { id: string }): VNode {
  const { data: key, error } = useQuery<KeyView>(`keys/${encodeURIComponent(id)}`, 5000)
  const { readsAll } = useMe()
  if (!key) return <PendingPage title="Key" back={BACK} error={error} />
  return (
    <LimitedPage
      of={key}
      back={BACK}
      error={error}
      access={accessFacts(key, readsAll)}
      editor={(editing) => <KeyForm current={key} {...editing} />}
      revoking="The key stops working at once, with every key delegated from it, and their calls in flight are cut short."
      link={<a href={linkTo('activity', { key: key.id })}>Activity</a>}
      action={!key.run_id && !key.client_id && <RotateButton of={key} />}
    >
      {key.status === 'active' && <KeyAccess of={key} />}
      {key.effective.flow && <FlowState of={key} />}
      <KeysCard title="Delegation" filter={{ root_id: key.root_id }} />
    </LimitedPage>
  )
}
