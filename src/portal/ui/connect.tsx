import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { type Connection, claudeAddLine, mcpServersSnippet } from '../../admin/import/snippets.ts'
import { Copyable } from './copyable.tsx'
import { Segments } from './segments.tsx'

const SNIPPETS = {
  'Claude Code': claudeAddLine,
  'JSON config': mcpServersSnippet,
  URL: ({ url }: Connection): string => url,
}

type Form = keyof typeof SNIPPETS

/** What to paste into a client. */
export function Connect({ to }: { to: Connection }): VNode {
  const [form, setForm] = useState<Form>('Claude Code')
  const options = (Object.keys(SNIPPETS) as Form[]).map((name): [Form, string] => [name, name])
  return (
    <div class="stack tight">
      <Segments label="Kind of client" options={options} value={form} onChange={setForm} />
      <Copyable label="snippet" text={SNIPPETS[form](to)} />
    </div>
  )
}
