import type { VNode } from 'preact'
import type { KeyList } from '../../admin/keys/list.ts'
import { withQuery } from '../api.ts'
import { useMe } from '../me.ts'
import { goTo } from '../route.ts'
import { Button } from '../ui/button.tsx'
import { useDialog } from '../ui/dialog.tsx'
import { type Option, Options } from '../ui/fields.tsx'
import { Empty, Loaded, Page } from '../ui/page.tsx'
import { SearchBox } from '../ui/search-box.tsx'
import { PageLinks } from '../ui/table.tsx'
import { useQuery } from '../use-query.ts'
import { KeyForm } from './key-form.tsx'
import { KeyTree } from './key-tree.tsx'
import { type Created, NewKey } from './new-key.tsx'
import { useKeyTabs } from './tabs.ts'

const STATUSES: Option[] = [
  ['', 'Active'],
  ['expired', 'Expired'],
  ['revoked', 'Revoked'],
  ['any', 'Any status'],
]

export function KeysPage({ params }: { params: Record<string, string> }): VNode {
  const { search, status, owner, mandate_id, root_id, after } = params
  const filter = { search, status, owner, mandate_id, root_id }
  const asked = {
    ...filter,
    status: status === 'any' ? null : (status ?? 'active'),
    all: status && true,
    limit: 50,
    after,
  }
  const keys = useQuery<KeyList>(withQuery('keys', asked), 10_000)
  const any = useQuery<KeyList>('keys?limit=1')
  const { makesKeys, role } = useMe()
  const [dialog, show] = useDialog()
  const reveal = (created: Created): void => show((close) => <NewKey created={created} onClose={close} />)
  const form = (close: () => void): VNode => <KeyForm onSaved={reveal} onClose={close} />
  const create = makesKeys && <Button label="Create key" icon="plus" kind="primary" onClick={() => show(form)} />
  const hasKeys = Boolean(any.data?.data[0] ?? keys.data?.data[0])

  const list = (
    <>
      <div class="row spread">
        <SearchBox label="Find a key" value={search} onSearch={(text) => goTo('keys', { ...filter, search: text })} />
        <select
          class="fit"
          aria-label="Status"
          onChange={({ currentTarget }) => goTo('keys', { ...filter, status: currentTarget.value })}
        >
          <Options of={STATUSES} chosen={status} />
        </select>
      </div>
      <Loaded query={keys}>
        {({ data, next }) => (
          <div class="card">
            {data.length > 0 ? <KeyTree keys={data} /> : <p class="nothing">No key matches.</p>}
            <PageLinks page="keys" filter={filter} at={after} next={next && { after: next }} />
          </div>
        )}
      </Loaded>
    </>
  )
  const none = makesKeys ? (
    <Empty icon="key" title="Create a key for an agent" action={create}>
      A key says which servers and tools an agent may use, and how much it may spend. You get a line to paste into its
      MCP client.
    </Empty>
  ) : (
    <Empty icon="key" title="No keys yet">
      {role !== 'auditor' && 'You can make keys once an admin has given you a policy, a budget or servers.'}
    </Empty>
  )
  return (
    <Page
      title="Keys"
      about="Each agent gets a key, with its own budget and tools."
      tabs={useKeyTabs()}
      actions={hasKeys && create}
    >
      {hasKeys ? list : <Loaded query={any}>{() => none}</Loaded>}
      {dialog}
    </Page>
  )
}
