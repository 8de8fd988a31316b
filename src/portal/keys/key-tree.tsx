import type { ComponentChildren, VNode } from 'preact'
import type { KeyList } from '../../admin/keys/list.ts'
import type { KeyView } from '../../admin/keys/view.ts'
import { type QueryFields, withQuery } from '../api.ts'
import { counted } from '../format.ts'
import { linkTo } from '../route.ts'
import { Card, Loaded } from '../ui/page.tsx'
import { toolCount } from '../ui/rules.tsx'
import { type Column, Table } from '../ui/table.tsx'
import { Name, NameLink } from '../ui/text.tsx'
import { useQuery } from '../use-query.ts'
import { Budgets, Standing } from './limits.tsx'

interface Branch {
  key: KeyView
  depth: number
}

/** Each key is followed by those delegated from it. The tops are the keys whose parent is not listed. */
function inTreeOrder(keys: KeyView[]): Branch[] {
  const listed = new Set<string | null>(keys.map(({ id }) => id))
  const children = Map.groupBy(keys, ({ parent_id }) => (listed.has(parent_id) ? parent_id : null))
  const under = (id: string | null, depth: number): Branch[] =>
    (children.get(id) ?? []).flatMap((key) => [{ key, depth }, ...under(key.id, depth + 1)])
  return under(null, 0)
}

function accessOf(key: KeyView): string {
  if (key.parent_id) return key.allowed_tools ? `Delegated · ${toolCount(key)} at most` : 'Delegated'
  const servers = key.server_names ? counted(key.server_names.length, 'server') : !key.owner_id && 'All servers'
  const tools = key.policy_name ? `Policy ${key.policy_name}` : key.allowed_tools && toolCount(key)
  const kind = key.run_id ? 'Run' : key.client_id && 'Signed-in client'
  return [key.owner_name, kind, servers, tools, key.mandate_name && `Mandate ${key.mandate_name}`]
    .filter(Boolean)
    .join(' · ')
}

const COLUMNS: Column<Branch>[] = [
  {
    label: 'Key',
    cell: ({ key, depth }) => (
      <div class={depth > 0 ? 'branch' : 'trunk'} style={{ '--depth': depth }}>
        <NameLink page="keys" id={key.id} name={key.name} />
        <small>
          <Name of={(key.blocked && key.status_reason) || accessOf(key)} />
        </small>
        <div class="narrow-only">
          <Budgets of={key} />
        </div>
      </div>
    ),
  },
  { label: 'Spent', class: 'large wide-only', cell: ({ key }) => <Budgets of={key} /> },
  { label: 'Status', class: 'medium', cell: ({ key }) => <Standing of={key} /> },
]

export const KeyTree = ({ keys }: { keys: KeyView[] }): VNode => (
  <Table columns={COLUMNS} rows={inTreeOrder(keys)} idOf={({ key }) => key.id} />
)

interface CardProps {
  title: string
  filter: QueryFields
  /** Without it, the card is left out unless it has more than one key. */
  whenEmpty?: ComponentChildren
}

/** The first keys of a family, a mandate or a person, ended ones too, and a link to the rest. */
export function KeysCard({ title, filter, whenEmpty }: CardProps): VNode | null {
  const keys = useQuery<KeyList>(withQuery('keys', { ...filter, all: true, limit: 20 }), 15_000)
  if (!whenEmpty && !keys.data?.data[1]) return null
  return (
    <Card
      title={title}
      action={keys.data?.next && <a href={linkTo('keys', { ...filter, status: 'any' })}>All of them</a>}
    >
      <Loaded query={keys}>
        {({ data }) => (data.length > 0 ? <KeyTree keys={data} /> : <p class="nothing">{whenEmpty}</p>)}
      </Loaded>
    </Card>
  )
}
