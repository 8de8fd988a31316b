import type { VNode } from 'preact'
import type { NewKeyView } from '../../admin/keys/operations.ts'
import { Button } from '../ui/button.tsx'
import { Connect, ONE_URL } from '../ui/connect.tsx'
import { Copyable } from '../ui/copyable.tsx'
import { Dialog } from '../ui/dialog.tsx'
import { Warnings } from '../ui/notice.tsx'

export type Created = NewKeyView & { warnings?: string[] }

/** Only Done closes it, since the key cannot be shown again. */
export function NewKey({ created, onClose }: { created: Created; onClose(): void }): VNode {
  const unlisted = created.owner_name ? 'all servers that its owner may use' : 'all servers, those added later too'
  return (
    <Dialog title={`The key for ${created.name}`} isHeld onClose={onClose}>
      <div class="dialog-body">
        <p>Copy it now. The gateway keeps only its hash, so it cannot be shown again.</p>
        <Copyable label="key" text={created.key} />
        <Warnings of={created.warnings} />
        <h3>Connect a client</h3>
        <Connect to={{ name: 'sablegw', url: ONE_URL, key: created.key }} />
        <p class="hint">
          This one URL offers the tools of{' '}
          {created.server_names ? created.server_names.join(', ') || 'no server yet' : unlisted}.
        </p>
      </div>
      <div class="dialog-foot">
        <Button label="Done" kind="primary" meaning={created.id} onClick={onClose} />
      </div>
    </Dialog>
  )
}
