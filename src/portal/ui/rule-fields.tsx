/** How the rules of a server, policy, mandate or key are edited. */
import type { ComponentChildren, VNode } from 'preact'
import type { ServerView } from '../../admin/servers/view.ts'
import { TOOL_CLASSES } from '../../policy/known-tool.ts'
import type { Rules } from '../../policy/rules.ts'
import { useMe } from '../me.ts'
import { useList } from '../use-query.ts'
import { Check, More, SelectField, TextArea, textOf } from './fields.tsx'
import type { Input } from './form.tsx'
import { AllowField, ListField, listOf } from './list-field.tsx'
import { FLOW_WORDS, SECRET_WORDS } from './rules.tsx'

export function RuleFields({ rules }: { rules: Rules }): VNode {
  const servers = useList<ServerView>(useMe().readsAll && 'mcp-servers').data ?? []
  const suggestions = [
    ...TOOL_CLASSES,
    ...servers.flatMap(({ name, allowed_tools }) => ['*', ...(allowed_tools ?? [])].map((tool) => `${name}/${tool}`)),
  ]
  return (
    <>
      <AllowField
        label="Tools"
        name="allowed_tools"
        open="All"
        hint="Names, patterns such as get_* or classes such as @read-only, each with an optional “server/” before it. An empty list permits none."
        initial={rules.allowed_tools}
        suggestions={suggestions}
      />
      <ListField
        label="Tools that need approval"
        name="require_approval_for"
        initial={rules.require_approval_for}
        suggestions={suggestions}
      />
      <FinerRuleFields rules={rules} suggestions={suggestions}>
        <SelectField
          label="After both private and untrusted results"
          name="flow"
          hint="The flow rule, which stops an agent from being talked into sending data out."
          options={[['', 'Carry on'], ...Object.entries(FLOW_WORDS)]}
          chosen={rules.flow}
        />
      </FinerRuleFields>
    </>
  )
}

interface FinerProps {
  rules: Rules
  suggestions?: string[]
  children?: ComponentChildren
}

export const FinerRuleFields = ({ rules, suggestions, children }: FinerProps): VNode => (
  <More label="More rules">
    <ListField
      label="Denied tools"
      name="denied_tools"
      hint="Never permitted, whatever else says."
      initial={rules.denied_tools ?? []}
      suggestions={suggestions}
    />
    {children}
    <SelectField
      label="Credentials in calls"
      name="secrets"
      hint="With either choice, a call whose arguments hold a token or a private key is refused."
      options={[['', 'Do not look for them'], ...Object.entries(SECRET_WORDS)]}
      chosen={rules.secrets}
    />
    <ListField label="Folders that paths must be under" name="paths_under" initial={rules.paths_under ?? []} />
    <AllowField label="Prompts" name="allowed_prompts" open="Default" initial={rules.allowed_prompts} />
    <AllowField
      label="Resources"
      name="allowed_resources"
      open="Default"
      hint="URI patterns, such as file:///docs/*"
      initial={rules.allowed_resources}
    />
    <p class="hint">By default, prompts and resources are open only while all tools are.</p>
    <TextArea
      label="Argument rules"
      name="argument_rules"
      rows={5}
      hint='A JSON list of {"tool", "schema", "otherwise": "deny" or "approve"}.'
      defaultValue={JSON.stringify(rules.argument_rules, null, 2)}
    />
    <Check
      label="Allow unknown tools"
      hint="Saves a guard that matches no tool that is known now."
      name="allow_unknown_tools"
    />
  </More>
)

function jsonOf(form: FormData, name: string, whenEmpty: unknown): unknown {
  try {
    return textOf(form, name) ? JSON.parse(textOf(form, name)) : whenEmpty
  } catch (error) {
    throw new Error(`Invalid ${name}: this is not JSON (${(error as Error).message}).`)
  }
}

const listsOf = (form: FormData, ...names: string[]): Input =>
  Object.fromEntries(names.map((name) => [name, listOf(form, name)]))

export const readFinerRules = (form: FormData): Input => ({
  ...listsOf(form, 'denied_tools', 'paths_under', 'allowed_prompts', 'allowed_resources'),
  secrets: textOf(form, 'secrets') || null,
  argument_rules: jsonOf(form, 'argument_rules', []),
  allow_unknown_tools: form.has('allow_unknown_tools') || undefined,
})

export const readRules = (form: FormData): Input => ({
  ...listsOf(form, 'allowed_tools', 'require_approval_for'),
  flow: textOf(form, 'flow') || null,
  ...readFinerRules(form),
})
