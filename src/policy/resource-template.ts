import { splitUri } from './resource-uri.ts'

const MAX_TEMPLATE_LENGTH = 1024
const MAX_EXPRESSIONS = 32
const EXPRESSION_OR_CHARACTER = /\{[^{}]*\}|./gs

/** One character of a template's expansion, or a run of them. */
export interface Step {
  accepts(character: string): boolean
  /** What to write here when the pattern leaves the choice open; undefined for a run, which may be empty. */
  sample?: string
  /** How many steps may be left out from this one on. */
  optional: number
}

/** Undefined for a template too large to search quickly. */
export function templateSteps(template: string): Step[] | undefined {
  if (template.length > MAX_TEMPLATE_LENGTH || template.split('{').length - 1 > MAX_EXPRESSIONS) return undefined
  const tokens = splitUri(template).join('').match(EXPRESSION_OR_CHARACTER) ?? []
  return tokens.flatMap((token) => (token.length === 1 ? [literal(token, 0)] : expressionSteps(token.charAt(1))))
}

function literal(expected: string, optional: number): Step {
  return { accepts: (character) => character === expected, sample: expected, optional }
}

function expressionSteps(operator: string): Step[] {
  const excluded = '+#?&'.includes(operator) ? '' : operator === '/' ? '?#' : '/?#'
  const accepts = (character: string): boolean => !excluded.includes(character)
  const value: Step[] = [
    { accepts, sample: 'x', optional: 0 },
    { accepts, optional: 1 },
  ]
  // These operators write themselves before the value, or nothing at all when the variable is left out.
  return '#?&/.;'.includes(operator) ? [literal(operator, 3), ...value] : value
}

/** A string that both the template and the `*` pattern describe, found by walking the two together. */
export function exampleUri(steps: Step[], pattern: string): string | undefined {
  const seen = new Set<number>()
  const pending: [stepAt: number, patternAt: number, written: string][] = [[0, 0, '']]
  // Entries pushed during the loop are visited by it.
  for (const [stepAt, patternAt, written] of pending) {
    const state = stepAt * (pattern.length + 1) + patternAt
    if (seen.has(state)) continue
    seen.add(state)
    const step = steps[stepAt]
    const wanted = pattern[patternAt]
    if (step === undefined && wanted === undefined) return written
    if (step?.optional) pending.push([stepAt + step.optional, patternAt, written])
    if (wanted === '*') {
      pending.push([stepAt, patternAt + 1, written])
      if (step?.sample !== undefined) pending.push([stepAt + 1, patternAt, written + step.sample])
    } else if (wanted !== undefined && step?.accepts(wanted)) {
      pending.push([step.sample === undefined ? stepAt : stepAt + 1, patternAt + 1, written + wanted])
    }
  }
  return undefined
}
