import type { VNode } from 'preact'
import { withAuthScheme } from '../../admin/servers/auth-scheme.ts'
import type { TriedServerView } from '../../admin/servers/test.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import { send } from '../api.ts'
import { goTo } from '../route.ts'
import { Check, More, TextField, textOf, UsdField, usdOf } from '../ui/fields.tsx'
import { FormDialog } from '../ui/form-dialog.tsx'
import { FinerRuleFields, readFinerRules } from '../ui/rules.tsx'

const SECRET = { type: 'password', autocomplete: 'new-password' } as const

function ReachFields({ server }: { server?: ServerView }): VNode {
  const hasCredential = server?.header_names.includes('authorization')
  return (
    <>
      <TextField
        label="URL"
        name="url"
        required
        inputMode="url"
        placeholder="https://example.com/mcp"
        hint={server && 'A stored query is not shown. It is kept unless you change the URL.'}
        defaultValue={server?.url ?? ''}
      />
      <Check
        label="Allow private addresses"
        hint="For a server on this machine or your own network."
        name="allow_private"
        defaultChecked={server?.allow_private}
      />
      <TextField
        label="Token"
        name="auth_header"
        {...SECRET}
        placeholder={hasCredential ? 'Unchanged' : 'Optional'}
        hint="Sent as the Authorization header. It is sealed, and never shown again."
      />
      <More label="Another header, such as x-api-key">
        <div class="pair">
          <TextField label="Header" name="headers" />
          <TextField label="Value" name="header_value" {...SECRET} />
        </div>
      </More>
    </>
  )
}

function readReach(form: FormData): Record<string, unknown> {
  const token = textOf(form, 'auth_header')
  const [header, value] = [textOf(form, 'headers'), textOf(form, 'header_value')]
  if (!header !== !value) throw new Error('Invalid headers: give both a name and a value.')
  return {
    url: textOf(form, 'url'),
    allow_private: form.has('allow_private'),
    auth_header: token ? withAuthScheme(token) : undefined,
    headers: header ? { [header]: value } : undefined,
  }
}

export function AddServer({ onClose }: { onClose(): void }): VNode {
  async function add(input: object): Promise<void> {
    // Nothing is permitted until the tools have been ticked, on the page that comes next.
    const { id } = await send<ServerView>('POST', 'mcp-servers', { ...input, allowed_tools: [] })
    goTo('servers', { id })
  }
  const read = (form: FormData) => ({ name: textOf(form, 'name'), ...readReach(form) })
  return (
    <FormDialog title="Add a server" submitLabel="Connect" read={read} submit={add} onClose={onClose}>
      <TextField label="Name" name="name" required placeholder="github" hint="Lower case, digits, “-” and “_”." />
      <ReachFields />
      <p class="hint">
        A server that is a local command is added in a terminal: <code>sablegw servers add NAME -- COMMAND</code>
      </p>
    </FormDialog>
  )
}

interface EditProps {
  server: ServerView
  onSaved(saved: TriedServerView): void
  onClose(): void
}

export function EditServer({ server, onSaved, onClose }: EditProps): VNode {
  const isHttp = server.transport !== 'stdio'
  const read = (form: FormData) => ({
    name: textOf(form, 'name'),
    ...(isHttp && readReach(form)),
    price_micro_usd_per_call: usdOf(form, 'price_micro_usd_per_call'),
    timeout_ms: Math.round(Number(textOf(form, 'timeout_ms')) * 1000),
    pin: form.has('pin'),
    ...readFinerRules(form),
  })
  async function save(_: object, changes: object): Promise<void> {
    onSaved(await send('PATCH', `mcp-servers/${server.id}`, changes))
    onClose()
  }
  return (
    <FormDialog title={`Edit ${server.name}`} submitLabel="Save" read={read} submit={save} onClose={onClose}>
      <TextField label="Name" name="name" required defaultValue={server.name} />
      {isHttp && <ReachFields server={server} />}
      <div class="pair">
        <UsdField
          label="Price per call"
          name="price_micro_usd_per_call"
          required
          microUsd={server.price_micro_usd_per_call}
        />
        <TextField
          label="Timeout, in seconds"
          name="timeout_ms"
          type="number"
          step="any"
          required
          defaultValue={String(server.timeout_ms / 1000)}
        />
      </div>
      <Check
        label="Pin tool definitions"
        hint="A tool whose definition changes is refused until you accept the change."
        name="pin"
        defaultChecked={server.pin}
      />
      <FinerRuleFields rules={server} />
    </FormDialog>
  )
}
