import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { NewKeyView } from '../../admin/keys/operations.ts'
import type { KeyView } from '../../admin/keys/view.ts'
import type { Warned } from '../../admin/rules/unknown-tools.ts'
import { Button } from '../ui/button.tsx'
import { Connect } from '../ui/connect.tsx'
import { Copyable } from '../ui/copyable.tsx'
import { Dialog, useDialog } from '../ui/dialog.tsx'
import { Check } from '../ui/fields.tsx'
import { Warnings } from '../ui/notice.tsx'
import { Empty, Loaded, Page } from '../ui/page.tsx'
import { useList } from '../use-query.ts'
import { KeyForm } from './key-form.tsx'
import { inTreeOrder, KeyTree } from './key-tree.tsx'
import { KEY_TABS } from './tabs.ts'

export function KeysPage(): VNode {
  const keys = useList<KeyView>('keys', 10_000)
  const [dialog, show] = useDialog()
  const reveal = (created: Warned<NewKeyView>): void => show((close) => <NewKey created={created} onClose={close} />)
  const form = (close: () => void): VNode => <KeyForm onSaved={reveal} onClose={close} />
  const create = <Button label="Create key" icon="plus" kind="primary" onClick={() => show(form)} />
  return (
    <Page
      title="Keys"
      about="Each agent gets a key, with its own budget and tools."
      tabs={KEY_TABS}
      actions={keys.data?.[0] && create}
    >
      <Loaded query={keys}>
        {(all) =>
          all.length === 0 ? (
            <Empty icon="key" title="Create a key for an agent" action={create}>
              A key says which servers and tools an agent may use, and how much it may spend. You get a line to paste
              into its MCP client.
            </Empty>
          ) : (
            <KeyList keys={all} />
          )
        }
      </Loaded>
      {dialog}
    </Page>
  )
}

function KeyList({ keys }: { keys: KeyView[] }): VNode {
  const [filter, setFilter] = useState('')
  const [withRevoked, setWithRevoked] = useState(false)
  const matches = keys.filter(
    ({ id, name, status }) =>
      (withRevoked || status !== 'revoked') && (name.toLowerCase().includes(filter) || id === filter),
  )
  return (
    <>
      <div class="row spread">
        <input
          type="search"
          aria-label="Find a key"
          placeholder="Find a key"
          onInput={({ currentTarget }) => setFilter(currentTarget.value.trim().toLowerCase())}
        />
        <Check label="Show revoked" checked={withRevoked} onChange={() => setWithRevoked(!withRevoked)} />
      </div>
      <div class="card">
        {matches.length > 0 ? (
          <KeyTree key={filter} branches={inTreeOrder(matches)} />
        ) : (
          <p class="nothing">No key matches.</p>
        )}
      </div>
    </>
  )
}

function NewKey({ created, onClose }: { created: Warned<NewKeyView>; onClose(): void }): VNode {
  const url = new URL('v1/mcp', location.href).href
  return (
    <Dialog title={`The key for ${created.name}`} onClose={onClose}>
      <div class="dialog-body">
        <p>Copy it now. The gateway keeps only its hash, so it cannot be shown again.</p>
        <Copyable label="key" text={created.key} />
        <Warnings of={created.warnings} />
        <h3>Connect a client</h3>
        <Connect to={{ name: 'sablegw', url, key: created.key }} />
        <p class="hint">
          This one URL offers the tools of{' '}
          {created.server_names
            ? created.server_names.join(', ') || 'no server yet'
            : 'all servers, those added later too'}
          .
        </p>
      </div>
      <div class="dialog-foot">
        <Button label="Done" kind="primary" onClick={onClose} />
      </div>
    </Dialog>
  )
}
