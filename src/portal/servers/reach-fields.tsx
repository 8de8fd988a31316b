/** How a server with a URL is reached. */
import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { withAuthScheme } from '../../admin/servers/auth-scheme.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import { Check, More, SecretField, TextArea, TextField, textOf } from '../ui/fields.tsx'
import type { Input } from '../ui/form.tsx'
import { Notice } from '../ui/notice.tsx'

export function ReachFields({ server }: { server?: ServerView }): VNode {
  const [url, setUrl] = useState(server?.url)
  const hasMoved = Boolean(server?.url) && URL.parse(url ?? '')?.origin !== URL.parse(server?.url ?? '')?.origin
  const hasToken = server?.header_names.includes('authorization')
  const hasSealed = server && (server.values.length > 0 || server.has_login || server.per_person)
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
        onInput={({ currentTarget }) => setUrl(currentTarget.value.trim())}
      />
      {hasSealed && url !== server.url && (
        <Notice tone="warn">
          {hasMoved
            ? 'Stored credentials never follow a server to another host.'
            : 'A stored query does not carry over to a new URL.'}
          <input type="hidden" name="may_drop" />
          <Check label="Drop those that I do not give again" name="drop_credentials" />
        </Notice>
      )}
      <Check
        label="Allow private addresses"
        hint="For a server on this machine or your own network."
        name="allow_private"
        defaultChecked={server?.allow_private}
      />
      <SecretField
        label="Token"
        name="auth_header"
        placeholder={hasToken ? (hasMoved ? 'Give it again' : 'Unchanged') : 'Optional'}
        hint="Sent as the Authorization header. It is sealed, and never shown again."
      />
      <More label="Other headers, and a certificate">
        <div class="pair">
          <TextField label="Header" name="headers" placeholder="x-api-key" />
          <SecretField label="Value" name="header_value" />
        </div>
        {server?.header_names.map((name) => (
          <Check
            key={name}
            label={name === 'authorization' ? 'Remove the token' : `Remove ${name}`}
            name="remove_header"
            value={name}
          />
        ))}
        <TextArea
          label="Certificate authority"
          name="ca"
          placeholder={server?.has_ca ? 'Unchanged' : 'Optional'}
          hint="In PEM, for a server whose certificate no public authority signed."
        />
        {server?.has_ca && <Check label="Remove the certificate" name="remove_ca" />}
      </More>
    </>
  )
}

export function readReach(form: FormData): Input {
  const token = textOf(form, 'auth_header')
  const [header, value] = [textOf(form, 'headers'), textOf(form, 'header_value')]
  if (!header !== !value) throw new Error('Invalid headers: give both a name and a value.')
  const removed = form.getAll('remove_header').map(String)
  const headers = [
    ...removed.flatMap((name) => (name === 'authorization' ? [] : [[name, null]])),
    ...(header ? [[header.toLowerCase(), value]] : []),
  ]
  return {
    url: textOf(form, 'url'),
    allow_private: form.has('allow_private'),
    auth_header: token ? withAuthScheme(token) : removed.includes('authorization') ? null : undefined,
    headers: headers.length > 0 ? Object.fromEntries(headers) : undefined,
    ca: textOf(form, 'ca') || (form.has('remove_ca') ? null : undefined),
    // Sent only with a new URL, where false has the gateway refuse rather than drop what was not mentioned.
    drop_credentials: form.has('may_drop') ? form.has('drop_credentials') : undefined,
  }
}
