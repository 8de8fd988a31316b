import type { IncomingMessage } from 'node:http'
import type { HttpBindings } from '@hono/node-server'
import type { Context } from 'hono'
import { z } from 'zod'
import { bearerOf, readBody as readBytes } from '../gateway/request/read-http.ts'
import { Refusal } from '../policy/refusal.ts'
import { Problem } from '../problem.ts'
import { type JsonError, type JsonNode, readJson } from '../wire/json.ts'
import { ApiError } from './api-error.ts'

/** Gives a handler Node's own request and response. */
export type NodeEnv = { Bindings: HttpBindings }

export type JsonSchema = z.core.JSONSchema.JSONSchema

export const inputSchema = (schema: z.ZodType): JsonSchema => z.toJSONSchema(schema, { io: 'input' })

export const takesBody = (method: string): boolean => method === 'POST' || method === 'PATCH'

const MAX_BODY_KIB = 1024

const incomingOf = (c: Context): IncomingMessage => (c.env as HttpBindings).incoming

export const bearerToken = (c: Context): string => bearerOf(incomingOf(c)) ?? ''

/** A proxy that compresses an answer marks its ETag as weak. The version in it is still exact. */
export function expectedVersions(c: Context): string[] | undefined {
  const header = c.req.header('if-match')
  if (header === undefined || header === '*') return undefined
  return header.split(',').map((tag) => tag.trim().replace(/^(W\/)?"(.*)"$/, '$2'))
}

/** The body as a JSON object with only one reading. An empty body is `{}`. */
export async function readBody(c: Context, maxKib: number = MAX_BODY_KIB): Promise<JsonNode> {
  const bytes = await readBytes(incomingOf(c), maxKib * 1024)
  if (bytes instanceof Refusal) {
    throw new ApiError(413, 'request_too_large', `The body must be whole, and at most ${maxKib} KiB.`)
  }
  const start = bytes.toString('utf8', 0, 3) === '\ufeff' ? 3 : 0
  let body: JsonNode
  try {
    body = readJson(bytes.length === 0 ? Buffer.from('{}') : bytes.subarray(start))
  } catch (error) {
    throw new Problem('invalid_input', `The body cannot be read: ${(error as JsonError).message}.`)
  }
  if (body.type !== 'object') throw new Problem('invalid_input', 'The body must be a JSON object.')
  return body
}

/** Text that does not fit its field's type is left for the schema to refuse. */
function fromQuery(name: string, texts: string[], field: JsonSchema | boolean | undefined): unknown {
  const type = typeof field === 'object' ? field.type : undefined
  if (texts.length > 1) throw new Problem('invalid_input', `Invalid ${name}: it is given twice.`)
  const [text = ''] = texts
  if (type === 'boolean' && /^(true|false)$/.test(text)) return text === 'true'
  return (type === 'integer' || type === 'number') && /^-?\d+(\.\d+)?$/.test(text) ? Number(text) : text
}

function readQuery(c: Context, schema: z.ZodObject): object {
  const query = Object.entries(c.req.queries())
  const fields = query.length > 0 ? inputSchema(schema).properties : undefined
  return Object.fromEntries(query.map(([name, texts]) => [name, fromQuery(name, texts, fields?.[name])]))
}

/** An operation's input, not yet checked against its schema. Nothing that the caller sent is ignored. */
export async function readInput(c: Context, schema: z.ZodObject): Promise<object> {
  const hasBody = takesBody(c.req.method)
  const [stray] = hasBody ? Object.keys(c.req.queries()) : []
  if (stray !== undefined) throw new Problem('invalid_input', `Invalid ${stray}: it belongs in the JSON body.`)
  const fields = hasBody ? ((await readBody(c)).value() as object) : readQuery(c, schema)
  const params = c.req.param()
  const repeated = Object.keys(params).find((name) => name in fields)
  if (repeated) throw new Problem('invalid_input', `Invalid ${repeated}: the path already gives it.`)
  return { ...fields, ...params }
}
