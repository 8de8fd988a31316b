/** A JSON Schema that the arguments of the tools of one entry must meet. */
export interface ArgumentRule {
  tool: string
  /** Narrows the rule to the tools that declare this argument, and the calls that send it. */
  when_argument?: string
  schema: Record<string, unknown>
  otherwise: 'deny' | 'approve'
}

/**
 * What a server, policy or mandate permits. A null list restricts nothing; an empty one permits nothing. An optional
 * member is stored only while it is in use, so that rules which do without it keep their hash.
 */
export interface Rules {
  allowed_tools: string[] | null
  allowed_prompts: string[] | null
  allowed_resources: string[] | null
  require_approval_for: string[]
  argument_rules: ArgumentRule[]
  denied_tools?: string[]
  /** Every path in a call's arguments must be under one of these folders. */
  paths_under?: string[]
  secrets?: 'redact' | 'block' | null
  flow?: 'approve' | 'deny' | null
}

export const NO_RULES: Rules = {
  allowed_tools: null,
  allowed_prompts: null,
  allowed_resources: null,
  require_approval_for: [],
  argument_rules: [],
}

/** With every member spelt out, as the API shows them. */
export const wholeRules = (rules: Rules): Required<Rules> => ({
  ...rules,
  denied_tools: rules.denied_tools ?? [],
  paths_under: rules.paths_under ?? [],
  secrets: rules.secrets ?? null,
  flow: rules.flow ?? null,
})

/** One owner's rules. A request must pass every layer. */
export interface RuleLayer {
  type: 'server' | 'policy' | 'mandate'
  id: string
  /** How messages name the owner, such as `policy "readers"`. */
  label: string
  rules: Rules
  /** Who wrote the rules, if the operator did not. */
  author?: 'agent' | 'agentfile'
}
