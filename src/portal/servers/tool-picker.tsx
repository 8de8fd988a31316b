import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { ServerDetails } from '../../admin/servers/show.ts'
import { isPattern, literalEntry } from '../../policy/tool-entries.ts'
import { send } from '../api.ts'
import { counted } from '../format.ts'
import { useMe } from '../me.ts'
import { linkTo } from '../route.ts'
import { Button } from '../ui/button.tsx'
import { Check, More } from '../ui/fields.tsx'
import { ListField } from '../ui/list-field.tsx'
import { Failure } from '../ui/notice.tsx'
import { Card } from '../ui/page.tsx'
import { Segments } from '../ui/segments.tsx'
import { usePaging } from '../ui/table.tsx'
import { useAction } from '../use-action.ts'
import { ToolRow } from './tool-row.tsx'
import { type Choice, type ToolState, toolStates } from './tool-states.ts'

interface Draft {
  choice: Partial<Choice>
  /** The server as it was at the first tick, so that nothing changes under the person, and no newer change is lost. */
  of: ServerDetails
  /** The fingerprint of each newly permitted tool, as it was shown. */
  reviewed: Record<string, string>
}

const MODES: [boolean, string][] = [
  [false, 'Ticked tools'],
  [true, 'All, and any added later'],
]
const FILTER_FROM = 16

const toggled = (entries: string[], entry: string): string[] =>
  entries.includes(entry) ? entries.filter((other) => other !== entry) : [...entries, entry]

interface PatternProps {
  choice: Choice
  onChange(changes: Partial<Choice>): void
}

function Patterns({ choice: { allowed_tools: allowed, require_approval_for: gated }, onChange }: PatternProps): VNode {
  const withPatterns = (entries: string[], patterns: string[]): string[] => [
    ...entries.filter((one) => !isPattern(one)),
    ...patterns,
  ]
  return (
    <More label="Classes and patterns">
      <div>
        {allowed && (
          <Check
            label="Permit every read-only tool"
            checked={allowed.includes('@read-only')}
            onChange={() => onChange({ allowed_tools: toggled(allowed, '@read-only') })}
          />
        )}
        <Check
          label="Ask before anything destructive"
          checked={gated.includes('@destructive')}
          onChange={() => onChange({ require_approval_for: toggled(gated, '@destructive') })}
        />
      </div>
      {allowed && (
        <ListField
          label="Permitted patterns"
          name="allowed"
          hint="Such as get_*. They also take in tools that are added later."
          value={allowed.filter(isPattern)}
          onChange={(patterns) => onChange({ allowed_tools: withPatterns(allowed, patterns) })}
        />
      )}
      <ListField
        label="Patterns that need approval"
        name="gated"
        value={gated.filter(isPattern)}
        onChange={(patterns) => onChange({ require_approval_for: withPatterns(gated, patterns) })}
      />
    </More>
  )
}

export function ToolPicker({ server }: { server: ServerDetails }): VNode {
  const [draft, setDraft] = useState<Draft>()
  const [isSaved, setSaved] = useState(false)
  const [filter, setFilter] = useState('')
  const { isAdmin } = useMe()
  const action = useAction(draft === undefined)
  const base = draft?.of ?? server
  const choice: Choice = { ...base, ...draft?.choice }
  const { allowed_tools: allowed, require_approval_for: gated } = choice
  const tools = toolStates(base, choice)
  const matches = tools.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase()))
  const [shown, pager] = usePaging(matches)
  const unticked = matches.filter(({ isAllowed }) => !isAllowed)
  const permitted = tools.filter(({ isAllowed, deniedBy }) => isAllowed && !deniedBy)
  const entriesOf = (some: ToolState[]): string[] => some.map(({ name }) => literalEntry(name))

  function change(changes: Partial<Choice>): void {
    const next = { ...draft?.choice, ...changes }
    const before = new Set(toolStates(base, base).flatMap(({ name, isAllowed }) => (isAllowed ? name : [])))
    const added = toolStates(base, { ...base, ...next }).filter(({ name, isAllowed }) => isAllowed && !before.has(name))
    const reviewed = Object.fromEntries(added.flatMap(({ name, fp }) => (fp ? [[name, fp]] : [])))
    setDraft({ choice: next, of: base, reviewed })
  }

  async function save({ choice, of, reviewed }: Draft): Promise<void> {
    const pinsMore = of.pin && Object.keys(reviewed).length > 0
    await send('PATCH', `mcp-servers/${of.id}`, { ...choice, ...(pinsMore && { reviewed }) }, of)
    setDraft(undefined)
    setSaved(true)
  }

  const mode = (
    <Segments
      label="Which tools are permitted"
      options={MODES}
      value={allowed === null}
      onChange={(isAll) => change({ allowed_tools: isAll ? null : (base.allowed_tools ?? entriesOf(tools)) })}
    />
  )
  return (
    <fieldset class="plain-fieldset" disabled={action.state === 'pending'}>
      <Card title="Tools" action={isAdmin && mode}>
        <div class="card-body stack tight">
          {tools.length >= FILTER_FROM && (
            <input
              type="search"
              aria-label="Find a tool"
              placeholder="Find a tool"
              onInput={(event) => setFilter(event.currentTarget.value)}
            />
          )}
          {isAdmin && <Patterns choice={choice} onChange={change} />}
        </div>
        {shown.length === 0 && (
          <p class="nothing">{filter ? 'No tools to show.' : 'Tools appear here once a test succeeds.'}</p>
        )}
        <ul class="tools">
          {shown.map((tool) => (
            <ToolRow
              key={tool.name}
              tool={tool}
              isEditable={isAdmin}
              onAllow={
                allowed
                  ? () => change({ allowed_tools: toggled(allowed, tool.allowedBy ?? literalEntry(tool.name)) })
                  : undefined
              }
              onGate={() => change({ require_approval_for: toggled(gated, tool.gatedBy ?? literalEntry(tool.name)) })}
            />
          ))}
        </ul>
        {pager}
        <div class={draft ? 'card-foot sticky' : 'card-foot'}>
          <Failure error={action.error} />
          <span class="muted" role="status">
            {allowed?.length === 0 && isAdmin
              ? 'Tick the tools that agents may call.'
              : `${allowed || tools.length > 0 ? counted(permitted.length, 'tool') : 'All tools'} permitted.`}{' '}
            {isSaved && !draft && (
              <>
                Saved. Agents need a <a href={linkTo('keys')}>key</a> to call.
              </>
            )}
          </span>
          {isAdmin && unticked.length > 1 && (
            <Button
              label="Tick all"
              onClick={() => change({ allowed_tools: [...(allowed ?? []), ...entriesOf(unticked)] })}
            />
          )}
          {draft && <Button label="Discard" onClick={() => setDraft(undefined)} />}
          {isAdmin && (
            <Button
              label="Save tools"
              kind="primary"
              disabled={!draft}
              action={action}
              onClick={() => action.run(() => save(draft as Draft))}
            />
          )}
        </div>
      </Card>
    </fieldset>
  )
}
