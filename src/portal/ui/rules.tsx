/** How the rules of a server, policy, mandate or key are shown. */
import type { ComponentChildren } from 'preact'
import type { Rules } from '../../policy/rules.ts'
import { isPattern } from '../../policy/tool-entries.ts'
import { printableLines } from '../../wire/printable.ts'
import { counted } from '../format.ts'
import { Chips, type Fact, Name } from './text.tsx'

export const SECRET_WORDS = { redact: 'Replace them in results', block: 'Withhold results that hold one' }
export const FLOW_WORDS = { approve: 'Outbound calls need approval', deny: 'Outbound calls are refused' }

export const allowlist = (names: string[] | null): ComponentChildren =>
  names === null ? 'All' : names.length === 0 ? 'None' : <Chips names={names} />

export function toolCount({ allowed_tools: entries, denied_tools = [] }: Rules): string {
  const patterns = entries?.filter(isPattern) ?? []
  const names =
    entries &&
    (entries.length > patterns.length || entries.length === 0) &&
    counted(entries.length - patterns.length, 'tool')
  const permitted = entries ? [...patterns, ...(names ? [names] : [])].join(', ') : 'All tools'
  return denied_tools.length > 0 ? `${permitted}, some denied` : permitted
}

const listed = (names: string[] = []): ComponentChildren => names.length > 0 && <Chips names={names} />

/** Only the rules that hold something back. */
export function restrictionFacts(rules: Rules): Fact[] {
  const { allowed_tools, allowed_prompts, allowed_resources, secrets, flow } = rules
  const argumentRules = rules.argument_rules.map(({ tool, schema, otherwise }, index) => (
    <details key={index}>
      <summary>
        <Name of={tool} mono />, else {otherwise === 'deny' ? 'refuse' : 'ask'}
      </summary>
      <pre>{printableLines(JSON.stringify(schema, null, 2))}</pre>
    </details>
  ))
  const facts: Fact[] = [
    ['Tools', allowed_tools && allowlist(allowed_tools)],
    ['Denied', listed(rules.denied_tools)],
    ['Prompts', allowed_prompts && allowlist(allowed_prompts)],
    ['Resources', allowed_resources && allowlist(allowed_resources)],
    ['Need approval', listed(rules.require_approval_for)],
    ['Paths under', listed(rules.paths_under)],
    ['Argument rules', argumentRules.length > 0 && argumentRules],
    ['Credentials', secrets && SECRET_WORDS[secrets]],
    ['Flow rule', flow && `After private and untrusted results, ${FLOW_WORDS[flow].toLowerCase()}`],
  ]
  return facts.filter(([, value]) => value)
}

export const ruleFacts = (rules: Rules): Fact[] => [
  ['Tools', !rules.allowed_tools && 'All'],
  ...restrictionFacts(rules),
]
