import type { VNode } from 'preact'
import type { KeyView } from '../../admin/keys/view.ts'
import { counted } from '../format.ts'
import { toolCount } from '../ui/rules.tsx'
import { type Column, PagedTable } from '../ui/table.tsx'
import { Name, NameLink } from '../ui/text.tsx'
import { Budget, Standing } from './limits.tsx'

export interface Branch {
  key: KeyView
  depth: number
}

/** Each key is followed by those delegated from it. Without `parentId`, the tops are the keys whose parent is not listed. */
export function inTreeOrder(keys: KeyView[], parentId?: string): Branch[] {
  const listed = new Set<string | null | undefined>([parentId, ...keys.map(({ id }) => id)])
  const children = Map.groupBy(keys, ({ parent_id }) => (listed.has(parent_id) ? parent_id : undefined))
  const under = (id: string | undefined, depth: number): Branch[] =>
    (children.get(id) ?? []).flatMap((key) => [{ key, depth }, ...under(key.id, depth + 1)])
  return under(parentId, 0)
}

function accessOf(key: KeyView): string {
  if (key.parent_id) return key.allowed_tools ? `Delegated · ${toolCount(key)}` : 'Delegated'
  const servers = key.server_names ? counted(key.server_names.length, 'server') : 'All servers'
  const tools = key.policy_name ? `Policy ${key.policy_name}` : key.allowed_tools && toolCount(key)
  return [key.run_id && 'Run', servers, tools, key.mandate_name && `Mandate ${key.mandate_name}`]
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
          <Name of={accessOf(key)} />
        </small>
        <div class="narrow-only">
          <Budget of={key} />
        </div>
      </div>
    ),
  },
  { label: 'Spent', class: 'large wide-only', cell: ({ key }) => <Budget of={key} /> },
  { label: 'Status', class: 'medium', cell: ({ key }) => <Standing of={key} /> },
]

export const KeyTree = ({ branches }: { branches: Branch[] }): VNode => (
  <PagedTable columns={COLUMNS} rows={branches} idOf={({ key }) => key.id} />
)
