import type { z } from 'zod'
import { DELEGATION } from '../admin/keys/delegate.ts'
import { VERSION } from '../version.ts'
import { ADMIN_ROUTES } from './admin-routes.ts'
import { SIGN_IN } from './portal-session.ts'
import { inputSchema, type JsonSchema, takesBody } from './request-input.ts'

/** By method and path, and the named schemas that those refer to. build/answer-schemas.js defines it. */
declare const ANSWER_SCHEMAS: { routes: Record<string, object>; components: object }

type Scheme = 'adminToken' | 'apiKey'
type Entry = [method: string, path: string, about: { summary: string; input?: z.ZodType }, scheme?: Scheme]

const mcpEntries = (path: string, subject: string): Entry[] => [
  ['POST', path, { summary: `Send an MCP message to ${subject}` }, 'apiKey'],
  ['GET', path, { summary: `Listen to ${subject}` }, 'apiKey'],
  ['DELETE', path, { summary: `End an MCP session with ${subject}` }, 'apiKey'],
]

const ENTRIES: Entry[] = [
  ...mcpEntries('/v1/mcp/servers/:id', 'one server'),
  ...mcpEntries('/v1/mcp', 'all servers'),
  ...mcpEntries('/v1/mcp/search', 'all servers, with their tools found by search'),
  ['POST', '/v1/keys/delegate', { summary: 'Mint a key under the calling one', input: DELEGATION }, 'apiKey'],
  ['GET', '/v1/credit', { summary: 'Say what the calling key may still spend' }, 'apiKey'],
  ...ADMIN_ROUTES.map((route): Entry => [...route, 'adminToken']),
  ['GET', '/metrics', { summary: 'Metrics for Prometheus, as text. A metrics token opens this too' }, 'adminToken'],
  ['GET', '/v1/sign-in', { summary: 'Say how a browser can sign in' }],
  ['POST', '/v1/sign-in', { summary: "Spend a portal link's token on a cookie and a csrf_token", input: SIGN_IN }],
  ['POST', '/v1/sign-out', { summary: 'End the portal sign-in that the cookie and x-sable-csrf stand for' }],
  ['POST', '/v1/receipts/verify', { summary: 'Say whether a receipt is intact and was signed by this gateway' }],
  ['GET', '/v1/receipts/signers', { summary: 'List the public keys that this gateway has signed with' }],
  ['GET', '/v1/openapi.json', { summary: 'This document' }],
  [
    'GET',
    '/healthz',
    { summary: 'Say that the gateway is up. It is 503, with a reason, while calls cannot be recorded' },
  ],
]

const json = (schema: object): object => ({ 'application/json': { schema } })
const objectOf = (properties: object): object => ({ type: 'object', properties, required: Object.keys(properties) })

const COMPONENTS = {
  schemas: ANSWER_SCHEMAS.components,
  securitySchemes: {
    adminToken: { type: 'http', scheme: 'bearer', description: 'From `sablegw session`' },
    apiKey: { type: 'http', scheme: 'bearer', description: 'From `sablegw keys create`' },
  },
  responses: {
    Failed: {
      description: 'Refused or failed. The MCP routes answer with a JSON-RPC error instead',
      content: json(objectOf({ error: objectOf({ code: { type: 'string' }, message: { type: 'string' } }) })),
    },
  },
}

function describe([method, path, { summary, input }, scheme]: Entry): object {
  const { $schema: _, ...schema }: JsonSchema = input ? inputSchema(input) : { type: 'object' }
  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, name]) => name as string)
  const fields = Object.entries(schema.properties ?? {}).filter(([name]) => !inPath.includes(name))
  const required = schema.required?.filter((name) => !inPath.includes(name)) ?? []
  const inQuery = takesBody(method) ? [] : fields
  const body = { ...schema, properties: Object.fromEntries(fields), required }
  const answer = ANSWER_SCHEMAS.routes[`${method} ${path}`]
  return {
    summary,
    tags: [path.split('/')[2] ?? 'health'],
    security: scheme ? [{ [scheme]: [] }] : [],
    parameters: [
      ...inPath.map((name) => ({ name, in: 'path', required: true, schema: { type: 'string' } })),
      ...inQuery.map(([name, schema]) => ({ name, in: 'query', required: required.includes(name), schema })),
    ],
    ...(takesBody(method) && { requestBody: { required: !input || required.length > 0, content: json(body) } }),
    responses: {
      200: { description: 'Done', ...(answer && { content: json(answer) }) },
      default: { $ref: '#/components/responses/Failed' },
    },
  }
}

/** Made from the schemas that check the requests, so the two cannot drift apart. */
export function openApiDocument(): object {
  const paths: Record<string, object> = {}
  for (const entry of ENTRIES) {
    const path = entry[1].replace(/:(\w+)/g, '{$1}')
    paths[path] = { ...paths[path], [entry[0].toLowerCase()]: describe(entry) }
  }
  return { openapi: '3.1.0', info: { title: 'sablegw', version: VERSION }, paths, components: COMPONENTS }
}
