import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { TestResult } from '../../admin/servers/test.ts'
import type { ServerView } from '../../admin/servers/view.ts'
import type { Rules } from '../../policy/rules.ts'
import { printable, printableLines } from '../../wire/printable.ts'
import { send } from '../api.ts'
import { counted } from '../format.ts'
import { linkTo } from '../route.ts'
import { Button } from '../ui/button.tsx'
import { Check } from '../ui/fields.tsx'
import { Failure } from '../ui/notice.tsx'
import { Card } from '../ui/page.tsx'
import { Segments } from '../ui/segments.tsx'
import { usePaging } from '../ui/table.tsx'
import { Badge, Name } from '../ui/text.tsx'
import { useAction } from '../use-action.ts'

type Choice = Pick<Rules, 'allowed_tools' | 'require_approval_for'>

const MODES: [boolean, string][] = [
  [false, 'Ticked tools'],
  [true, 'All, and any added later'],
]
const SHORT_DESCRIPTION = 140
const FILTER_FROM = 16

const toggled = (names: string[], name: string): string[] =>
  names.includes(name) ? names.filter((other) => other !== name) : [...names, name]

function Description({ text }: { text: string }): VNode {
  if (text.length <= SHORT_DESCRIPTION) return <p class="description">{printableLines(text)}</p>
  return (
    <details class="description">
      <summary>{printable(text.slice(0, SHORT_DESCRIPTION).replace(/\s+/g, ' '))}…</summary>
      {printableLines(text)}
    </details>
  )
}

/** `offered` is undefined if the server has not answered. The tools that its rules name can still be unticked. */
export function ToolPicker({ server, offered }: { server: ServerView; offered?: TestResult['definitions'] }): VNode {
  const [draft, setDraft] = useState<Partial<Choice>>()
  const [isSaved, setSaved] = useState(false)
  const [filter, setFilter] = useState('')
  const action = useAction()
  const { allowed_tools: allowed, require_approval_for: gated } = { ...server, ...draft }
  const descriptions = new Map(offered?.map(({ name, description }) => [name, description]))
  const names = [...new Set([...descriptions.keys(), ...(server.allowed_tools ?? []), ...server.require_approval_for])]
  const matches = names.filter((name) => name.toLowerCase().includes(filter.toLowerCase()))
  const [shown, pager] = usePaging(matches)
  const unticked = matches.filter((name) => allowed?.includes(name) === false)
  const change = (changes: Partial<Choice>): void => setDraft({ ...draft, ...changes })

  async function save(): Promise<void> {
    await send('PATCH', `mcp-servers/${server.id}`, draft)
    setDraft((latest) => (latest === draft ? undefined : latest))
    setSaved(true)
  }

  const mode = (
    <Segments
      label="Which tools are permitted"
      options={MODES}
      value={allowed === null}
      onChange={(isAll) => change({ allowed_tools: isAll ? null : (server.allowed_tools ?? names) })}
    />
  )
  return (
    <Card title="Tools" action={mode}>
      {names.length >= FILTER_FROM && (
        <div class="card-body">
          <input
            type="search"
            aria-label="Find a tool"
            placeholder="Find a tool"
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
        </div>
      )}
      {shown.length === 0 && (
        <p class="nothing">{offered ? 'No tools to show.' : 'Tools appear here once a test succeeds.'}</p>
      )}
      <ul class="tools">
        {shown.map((name) => {
          const isAllowed = allowed?.includes(name) ?? true
          return (
            <li key={name}>
              <div class="row">
                <Check
                  label={<Name of={name} mono />}
                  checked={isAllowed}
                  disabled={allowed === null}
                  onChange={() => change({ allowed_tools: toggled(allowed ?? [], name) })}
                />
                {offered && !descriptions.has(name) && <Badge tone="warn">Not on the server</Badge>}
              </div>
              {(isAllowed || gated.includes(name)) && (
                <Check
                  label="Needs approval"
                  aria-label={`Needs approval: ${printable(name)}`}
                  checked={gated.includes(name)}
                  onChange={() => change({ require_approval_for: toggled(gated, name) })}
                />
              )}
              <Description text={descriptions.get(name) ?? ''} />
            </li>
          )
        })}
      </ul>
      {pager}
      <div class={draft ? 'card-foot sticky' : 'card-foot'}>
        <Failure error={action.error} />
        <span class="muted" role="status">
          {allowed?.length === 0
            ? 'Tick the tools that agents may call.'
            : `${allowed ? counted(allowed.length, 'tool') : 'All tools'} permitted.`}{' '}
          {isSaved && !draft && (
            <>
              Saved. Agents need a <a href={linkTo('keys')}>key</a> to call.
            </>
          )}
        </span>
        {unticked.length > 1 && (
          <Button label="Tick all" onClick={() => change({ allowed_tools: [...(allowed ?? []), ...unticked] })} />
        )}
        {draft && <Button label="Discard" onClick={() => setDraft(undefined)} />}
        <Button label="Save tools" kind="primary" disabled={!draft} onClick={() => action.run(save)} />
      </div>
    </Card>
  )
}
