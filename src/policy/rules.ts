/** A JSON Schema that one tool's arguments must meet. */
export interface ArgumentRule {
  tool: string
  schema: Record<string, unknown>
  otherwise: 'deny' | 'approve'
}

/** What a server, policy or mandate permits. A null list restricts nothing; an empty one permits nothing. */
export interface Rules {
  allowed_tools: string[] | null
  allowed_prompts: string[] | null
  allowed_resources: string[] | null
  require_approval_for: string[]
  argument_rules: ArgumentRule[]
}

export const NO_RULES: Rules = {
  allowed_tools: null,
  allowed_prompts: null,
  allowed_resources: null,
  require_approval_for: [],
  argument_rules: [],
}
