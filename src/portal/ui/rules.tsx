/** How the rules of a server, policy, mandate or key are shown and edited. */
import type { ComponentChildren, VNode } from 'preact'
import type { ServerView } from '../../admin/servers/view.ts'
import type { Rules } from '../../policy/rules.ts'
import { printableLines } from '../../wire/printable.ts'
import { counted } from '../format.ts'
import { useList } from '../use-query.ts'
import { Field, More, textOf } from './fields.tsx'
import { AllowField, ListField, listOf } from './list-field.tsx'
import { Chips, type Fact, Name } from './text.tsx'

export const allowlist = (names: string[] | null): ComponentChildren =>
  names === null ? 'All' : names.length === 0 ? 'None' : <Chips names={names} />

export const toolCount = ({ allowed_tools }: Rules): string =>
  allowed_tools === null ? 'All tools' : counted(allowed_tools.length, 'tool')

export function ruleFacts(rules: Rules): Fact[] {
  const { allowed_tools, allowed_prompts, allowed_resources, require_approval_for, argument_rules } = rules
  const argumentRules = argument_rules.map(({ tool, schema, otherwise }, index) => (
    <details key={index}>
      <summary>
        <Name of={tool} mono />, else {otherwise === 'deny' ? 'refuse' : 'ask'}
      </summary>
      <pre>{printableLines(JSON.stringify(schema, null, 2))}</pre>
    </details>
  ))
  return [
    ['Tools', allowlist(allowed_tools)],
    ['Prompts', allowed_prompts && allowlist(allowed_prompts)],
    ['Resources', allowed_resources && allowlist(allowed_resources)],
    ['Need approval', require_approval_for.length > 0 && <Chips names={require_approval_for} />],
    ['Argument rules', argumentRules.length > 0 && argumentRules],
  ]
}

export function RuleFields({ rules }: { rules: Rules }): VNode {
  const servers = useList<ServerView>('mcp-servers').data ?? []
  const suggestions = servers.flatMap(
    ({ name, allowed_tools }) => allowed_tools?.map((tool) => `${name}/${tool}`) ?? [],
  )
  return (
    <>
      <AllowField
        label="Tools"
        name="allowed_tools"
        open="All"
        hint="“server/tool”, or a bare name for that tool on any server. An empty list permits none."
        initial={rules.allowed_tools}
        suggestions={suggestions}
      />
      <ListField
        label="Tools that need approval"
        name="require_approval_for"
        initial={rules.require_approval_for}
        suggestions={suggestions}
      />
      <FinerRuleFields rules={rules} />
    </>
  )
}

export const FinerRuleFields = ({ rules }: { rules: Rules }): VNode => (
  <More label="Prompts, resources and argument rules">
    <p class="hint">By default, prompts and resources are open only while all tools are.</p>
    <AllowField label="Prompts" name="allowed_prompts" open="Default" initial={rules.allowed_prompts} />
    <AllowField
      label="Resources"
      name="allowed_resources"
      open="Default"
      hint="URI patterns, such as file:///docs/*"
      initial={rules.allowed_resources}
    />
    <Field
      label="Argument rules"
      name="argument_rules"
      hint='A JSON list of {"tool", "schema", "otherwise": "deny" or "approve"}.'
    >
      {(wiring) => (
        <textarea
          {...wiring}
          rows={5}
          spellcheck={false}
          defaultValue={JSON.stringify(rules.argument_rules, null, 2)}
        />
      )}
    </Field>
  </More>
)

export function readFinerRules(form: FormData): Record<string, unknown> {
  let argument_rules: unknown
  try {
    argument_rules = JSON.parse(textOf(form, 'argument_rules') || '[]')
  } catch (error) {
    throw new Error(`Invalid argument_rules: this is not JSON (${(error as Error).message}).`)
  }
  const allowed_prompts = listOf(form, 'allowed_prompts')
  return { allowed_prompts, allowed_resources: listOf(form, 'allowed_resources'), argument_rules }
}

export const readRules = (form: FormData): Record<string, unknown> => ({
  allowed_tools: listOf(form, 'allowed_tools'),
  require_approval_for: listOf(form, 'require_approval_for') ?? [],
  ...readFinerRules(form),
})
