import type { z } from 'zod'

const KINDS: Record<string, string> = {
  string: 'a string',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  record: 'an object',
  object: 'an object',
}

const UNITS: Record<string, string> = { string: ' characters', array: ' entries' }

/** Says what to send instead, wherever a schema has no words of its own. */
export function inputMessage(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return `${issue.input === undefined ? 'it is missing, and ' : ''}must be ${KINDS[issue.expected] ?? issue.expected}`
    case 'invalid_value':
      return `must be one of ${issue.values.join(', ')}`
    case 'too_small':
      return issue.origin in UNITS && issue.minimum === 1 ? 'must not be empty' : `must be at least ${issue.minimum}`
    case 'too_big':
      return `must be at most ${issue.maximum}${UNITS[issue.origin] ?? ''}`
    case 'unrecognized_keys': {
      const known = Object.keys((issue.inst as z.ZodObject).shape).filter((name) => name !== 'id')
      return `There is no field "${issue.keys[0]}"; ${known.length > 0 ? `use ${known.join(', ')}` : 'send none'}`
    }
    default:
      return undefined
  }
}
