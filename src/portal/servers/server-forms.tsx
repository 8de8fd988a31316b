import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { TriedServerView } from '../../admin/servers/test.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import { formatUsd, parseUsd } from '../../policy/money.ts'
import { send } from '../api.ts'
import { useMe } from '../me.ts'
import { goTo } from '../route.ts'
import { Check, More, TextArea, TextField, textOf, UsdField, usdOf } from '../ui/fields.tsx'
import type { Input } from '../ui/form.tsx'
import { type Editing, Editor, FormDialog } from '../ui/form-dialog.tsx'
import { AllowField, listOf } from '../ui/list-field.tsx'
import { FinerRuleFields, readFinerRules } from '../ui/rule-fields.tsx'
import { ReachFields, readReach } from './reach-fields.tsx'

export function AddServer({ onClose }: { onClose(): void }): VNode {
  const [leaving] = useState(() => new AbortController())
  // The gateway tries the server first, and saves nothing for a caller that has gone.
  useEffect(() => () => leaving.abort(), [])

  async function add(input: object): Promise<void> {
    // Nothing is permitted until the tools have been ticked, on the page that comes next.
    const { id } = await send<ServerView>('POST', 'mcp-servers', { ...input, allowed_tools: [] }, leaving)
    goTo('servers', { id })
  }
  const read = (form: FormData): Input => ({ name: textOf(form, 'name'), ...readReach(form) })
  return (
    <FormDialog title="Add a server" submitLabel="Connect" isCancellable read={read} submit={add} onClose={onClose}>
      <TextField label="Name" name="name" required placeholder="github" hint="Lower case, digits, “-” and “_”." />
      <ReachFields />
      <p class="hint">
        A server that is a local command is added in a terminal: <code>sablegw servers add NAME -- COMMAND</code>
      </p>
    </FormDialog>
  )
}

const LABELS = [
  ['private_tools', 'Return private data', 'All'],
  ['untrusted_tools', 'Return strangers’ text', 'Open-world ones'],
  ['outbound_tools', 'Can send data out', 'Open-world ones'],
] as const

const asLines = (entries: Record<string, string>): string =>
  Object.entries(entries)
    .map(([name, value]) => `${name} = ${value}`)
    .join('\n')

/** Lines of `name = value`, as changes to `current`: a name that is no longer there becomes null. */
function readLines<Value>(
  form: FormData,
  field: string,
  current: object,
  parse: (text: string) => Value | undefined,
): Input {
  const lines = textOf(form, field)
    .split('\n')
    .filter((line) => line.trim())
  const entries = lines.map((line, index) => {
    const [, name, text = ''] = /^\s*(.+?)\s*=\s*([^=]*?)\s*$/.exec(line) ?? []
    const value = name && parse(text)
    if (value === undefined) throw new Error(`Invalid ${field}: line ${index + 1} must be a name, “=” and dollars.`)
    return [name, value]
  })
  return Object.fromEntries([...Object.keys(current).map((name) => [name, null]), ...entries])
}

export function EditServer({ server, ...editing }: Editing<TriedServerView> & { server: ServerView }): VNode {
  const offersAccounts = useMe().has_people || server.per_person
  const isHttp = server.transport !== 'stdio'
  const prices = Object.entries(server.tool_prices).map(([tool, price]) => [tool, formatUsd(price)])
  const read = (form: FormData): Input => ({
    name: textOf(form, 'name'),
    ...(isHttp && readReach(form)),
    price_micro_usd_per_call: usdOf(form, 'price_micro_usd_per_call'),
    tool_prices: readLines(form, 'tool_prices', server.tool_prices, parseUsd),
    meters: readLines(form, 'meters', server.meters, (text) => text.replace(/^\$/, '')),
    timeout_ms: Math.round(Number(textOf(form, 'timeout_ms')) * 1000),
    pin: form.has('pin'),
    per_person: form.has('per_person'),
    ...Object.fromEntries(LABELS.map(([name]) => [name, listOf(form, name)])),
    ...readFinerRules(form),
  })
  return (
    <Editor noun="server" path="mcp-servers" current={server} read={read} {...editing}>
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
      {offersAccounts && (
        <Check
          label="Each person uses their own account"
          hint="A call then carries the credential of its key’s owner, and fails without one."
          name="per_person"
          defaultChecked={server.per_person}
        />
      )}
      <More label="Other prices">
        <TextArea
          label="Prices of tools"
          name="tool_prices"
          placeholder="search = 0.01"
          hint="One tool a line, in dollars a call."
          defaultValue={asLines(Object.fromEntries(prices))}
        />
        <TextArea
          label="Meters"
          name="meters"
          hint="One a line: the path of a number in the response, “=”, and dollars a unit."
          defaultValue={asLines(server.meters)}
        />
      </More>
      <FinerRuleFields rules={server} />
      <More label="Labels for the flow rule">
        {LABELS.map(([name, label, open]) => (
          <AllowField key={name} label={label} name={name} open={open} initial={server[name]} />
        ))}
      </More>
    </Editor>
  )
}
