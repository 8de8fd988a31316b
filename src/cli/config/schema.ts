import type { Argument } from '../frame/command.ts'
import { takesList } from './fields.ts'
import { SECTIONS } from './sections.ts'

function fieldSchema(flag: Argument): object {
  const { type, description, valueHint = '' } = flag
  if (type === 'boolean') return { description, type }
  const value = /^[a-z]+(\|[a-z]+)+$/.test(valueHint)
    ? { enum: valueHint.split('|') }
    : { anyOf: [{ type: 'string' }, { type: 'number' }] }
  return {
    description: `${description} (${valueHint})`,
    ...(takesList(flag) ? { anyOf: [value, { type: 'array', items: value }] } : value),
  }
}

export function configSchema(): object {
  const sections = Object.entries(SECTIONS).map(([title, { flags }]) => {
    const properties = Object.fromEntries(Object.entries(flags).map(([name, flag]) => [name, fieldSchema(flag)]))
    const entry = { type: ['object', 'null'], properties, additionalProperties: false }
    return [title, { type: ['object', 'null'], additionalProperties: entry }]
  })
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'A sablegw config file',
    type: 'object',
    properties: { $schema: { type: 'string' }, ...Object.fromEntries(sections) },
    additionalProperties: false,
  }
}
