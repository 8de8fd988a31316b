import type { VNode } from 'preact'
import { isPattern } from '../../policy/tool-entries.ts'
import { printable, printableLines } from '../../wire/printable.ts'
import { Check } from '../ui/fields.tsx'
import { Badge, Name } from '../ui/text.tsx'
import type { ToolState } from './tool-states.ts'

const SHORT_DESCRIPTION = 140

function Description({ text }: { text: string }): VNode {
  if (text.length <= SHORT_DESCRIPTION) return <p class="description">{printableLines(text)}</p>
  return (
    <details class="description">
      <summary>{printable(text.slice(0, SHORT_DESCRIPTION).replace(/\s+/g, ' '))}…</summary>
      {printableLines(text)}
    </details>
  )
}

interface Props {
  tool: ToolState
  isEditable: boolean
  /** Absent while every tool is permitted. */
  onAllow?(): void
  onGate(): void
}

export function ToolRow({ tool, isEditable, onAllow, onGate }: Props): VNode {
  const { name, isAllowed, deniedBy } = tool
  // A tick cannot take a tool out of a pattern.
  const [allowedBy, gatedBy] = [tool.allowedBy, tool.gatedBy].map((entry) => entry && isPattern(entry) && entry)
  const traits = [...tool.traits, allowedBy && `permitted by ${allowedBy}`, gatedBy && `held by ${gatedBy}`].filter(
    Boolean,
  )
  return (
    <li>
      <div class="row">
        <Check
          label={<Name of={name} mono />}
          checked={isAllowed}
          disabled={!isEditable || !onAllow || Boolean(allowedBy)}
          onChange={onAllow}
        />
        {tool.isMissing && <Badge tone="warn">Not on the server</Badge>}
        {deniedBy && <Badge tone="bad">Denied</Badge>}
        <span class="hint wide-only">{printable(traits.join(' · '))}</span>
      </div>
      {(isAllowed || tool.gatedBy) && (
        <Check
          label="Needs approval"
          aria-label={`Needs approval: ${printable(name)}`}
          checked={tool.gatedBy !== undefined}
          disabled={!isEditable || Boolean(gatedBy)}
          onChange={onGate}
        />
      )}
      <p class="description narrow-only">{printable(traits.join(' · '))}</p>
      <Description text={tool.description ?? ''} />
    </li>
  )
}
