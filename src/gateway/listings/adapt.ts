/** The official clients reject a whole listing for one item that breaks their schema. This mends such items. */
import { Ajv } from 'ajv'
import { z } from 'zod'
import type { JsonNode } from '../../wire/json.ts'
import { objectText, withMembers } from '../../wire/object-text.ts'

const MAX_OUTPUT_SCHEMA_BYTES = 256 * 1024

const object = z.looseObject({})
const [text, flag] = [z.string(), z.boolean().optional()]
const objectSchema = z.object({
  type: z.literal('object'),
  $schema: text.optional(),
  properties: z.record(text, object).optional(),
  required: z.array(text).optional(),
})
const icon = z.object({
  src: text,
  mimeType: text.optional(),
  sizes: z.array(text).optional(),
  theme: z.enum(['light', 'dark']).optional(),
})
const COMMON = { title: text, description: text, icons: z.array(icon), _meta: object }
const RESOURCE = {
  ...COMMON,
  mimeType: text,
  size: z.number(),
  annotations: z.object({
    audience: z.array(z.enum(['user', 'assistant'])).optional(),
    priority: z.number().min(0).max(1).optional(),
    lastModified: z.iso.datetime({ offset: true }).optional(),
  }),
}

/** The v1 client compiles every output schema as it lists, with these options. */
function compiles(schema: object): boolean {
  if (JSON.stringify(schema).length > MAX_OUTPUT_SCHEMA_BYTES) return false
  try {
    new Ajv({ strict: false, validateSchema: false, meta: false, logger: false }).compile(schema)
    return true
  } catch {
    return false
  }
}

/** The members that an item can do without. */
const OPTIONAL_MEMBERS = {
  tools: {
    ...COMMON,
    outputSchema: objectSchema.loose().refine(compiles),
    execution: z.object({ taskSupport: z.enum(['required', 'optional', 'forbidden']).optional() }),
    annotations: z.object({
      title: text.optional(),
      readOnlyHint: flag,
      destructiveHint: flag,
      idempotentHint: flag,
      openWorldHint: flag,
    }),
  },
  prompts: { ...COMMON, arguments: z.array(z.object({ name: text, description: text.optional(), required: flag })) },
  resources: RESOURCE,
  resourceTemplates: RESOURCE,
} satisfies Record<string, Record<string, z.ZodType>>

/** Keeps all that the schema says which a client would accept. `true` as a property's schema means the same as `{}`. */
function mendedInputSchema(schema: JsonNode | undefined): string {
  const { shape } = objectSchema
  const kept = (schema?.entries() ?? []).flatMap(([name, value]): [string, string][] => {
    if (name === 'properties') {
      const asObject = (node: JsonNode): string =>
        node.type === 'object' ? node.text() : node.text() === 'false' ? '{"not":{}}' : '{}'
      return [[name, objectText(value.entries().map(([key, node]) => [key, asObject(node)]))]]
    }
    const isBad = Object.hasOwn(shape, name) && !shape[name as keyof typeof shape].safeParse(value.value()).success
    return isBad || name === 'type' ? [] : [[name, value.text()]]
  })
  return objectText([['type', '"object"'], ...kept])
}

/** The item as JSON text, and the members that had to be mended or left out. */
export function adapt(
  kind: keyof typeof OPTIONAL_MEMBERS,
  item: JsonNode,
  id: string,
): [json: string, mended: string[]] {
  const changes = new Map<string, string | undefined>()
  for (const [name, schema] of Object.entries(OPTIONAL_MEMBERS[kind])) {
    const member = item.get(name)
    if (member && !schema.safeParse(member.value()).success) changes.set(name, undefined)
  }
  if (item.get('name')?.type !== 'string') changes.set('name', JSON.stringify(id))
  const inputSchema = item.get('inputSchema')
  if (kind === 'tools' && !objectSchema.safeParse(inputSchema?.value()).success) {
    changes.set('inputSchema', mendedInputSchema(inputSchema))
  }
  return [changes.size > 0 ? withMembers(item, Object.fromEntries(changes)) : item.text(), [...changes.keys()]]
}
