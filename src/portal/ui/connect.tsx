import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import {
  CLIENT_FORMS,
  type ClientName,
  type Connection,
  claudeAddLine,
  clientSnippet,
} from '../../admin/import/snippets.ts'
import { Copyable } from './copyable.tsx'
import { type Option, Options } from './fields.tsx'

export const ONE_URL: string = new URL('v1/mcp', location.href).href

const CLIENTS: Option[] = [
  ...Object.entries(CLIENT_FORMS).map(([name, { title }]): Option => [name, title]),
  ['url', 'Only the URL'],
]

/** What to paste into a client. */
export function Connect({ to }: { to: Connection }): VNode {
  const [client, setClient] = useState<ClientName | 'url'>('claude-code')
  const isForFile = client !== 'url' && client !== 'claude-code'
  const text = isForFile ? clientSnippet(client, to) : client === 'url' ? to.url : claudeAddLine(to)
  return (
    <div class="stack tight">
      <div class="row">
        <select
          class="fit"
          aria-label="Client"
          onChange={({ currentTarget }) => setClient(currentTarget.value as ClientName)}
        >
          <Options of={CLIENTS} chosen={client} />
        </select>
        {isForFile && <span class="hint">In {CLIENT_FORMS[client].file}</span>}
      </div>
      <Copyable label="snippet" text={text} />
    </div>
  )
}
