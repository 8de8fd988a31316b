/** The fields that say how a server is reached. All of them are sealed, and no message quotes an address or a credential. */
import { X509Certificate } from 'node:crypto'
import { z } from 'zod'
import { HEADER_VALUE } from './auth-scheme.ts'

const HEADER_NAME = /^[!#$%&'*+.^_`|~0-9a-z-]{1,128}$/i
/** Those that MCP, the message's framing or the connection own. */
const RESERVED_HEADER =
  /^(mcp-.*|content-.*|proxy-.*|accept|accept-encoding|last-event-id|host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect)$/i

const headerValue = z.string().trim().max(16_384).regex(HEADER_VALUE, 'must be one line of printable ASCII')

const url = z
  .string()
  .max(8192)
  .refine((text) => /^https?:\/\//i.test(text) && URL.canParse(text), {
    error: 'must be a URL that starts with https:// or http://',
    abort: true,
  })
  .refine((text) => {
    const { username, password } = new URL(text)
    return username + password === ''
  }, 'must not hold a user name or password; give them as auth_header')

function isCertificate(pem: string): boolean {
  try {
    return Boolean(new X509Certificate(pem))
  } catch {
    return false
  }
}

const headers = z.record(z.string(), headerValue.nullable()).superRefine((all, context) => {
  const names = Object.keys(all).map((name) => name.toLowerCase())
  const reserved = names.find((name) => RESERVED_HEADER.test(name))
  if (!names.every((name) => HEADER_NAME.test(name))) context.addIssue('one of the names is not a header name')
  if (reserved) context.addIssue(`the gateway sets "${reserved}" itself`)
  if (new Set(names).size < names.length) context.addIssue('a name is given twice')
})

export const HTTP_FIELDS = {
  url: url.optional(),
  auth_header: headerValue.nullish().describe("The whole value of the upstream's Authorization header"),
  headers: headers.nullish().describe('Other headers to send. Null removes one, or all'),
  ca: z.string().trim().refine(isCertificate, 'must be a certificate in PEM').nullish(),
}

const argument = z.string().refine((text) => !text.includes('\0'), 'must not hold a NUL character')

export const STDIO_FIELDS = {
  command: z.array(argument).min(1).optional().describe('Command line only: the program and its arguments'),
  cwd: argument.optional().describe('Command line only: the folder that the program runs in'),
  env: z
    .record(z.string().regex(/^[^=\0]+$/), argument.nullable())
    .optional()
    .describe("Command line only: the program's variables. Null removes one"),
}

const names = z.array(z.string().min(1).max(256)).max(256)

/** These say nothing secret, so the ledger records them. They widen or narrow what a command can reach. */
export const CONFINEMENT_FIELDS = {
  unconfined: z.boolean().optional().describe("Command line only: the program may reach the gateway's home and key"),
  shared: z.boolean().optional().describe('Command line only: one process serves all keys'),
  sandbox: z.boolean().optional().describe('Command line only: the program reaches only mounts and allowed_hosts'),
  mounts: z.array(argument.min(1)).max(256).nullish().describe('Command line only: folders, each PATH or PATH:ro'),
  allowed_hosts: names.nullish().describe('Command line only: the hosts that the sandbox may reach'),
}

const MARK_FIELDS = {
  secret: names.nullish().describe('Headers, variables or flags to scrub from answers, whatever they look like'),
  plain: names.nullish().describe('Command line only: those to leave in answers. Null forgets what was said'),
}

export const TARGET_FIELDS = { ...HTTP_FIELDS, ...STDIO_FIELDS, ...CONFINEMENT_FIELDS, ...MARK_FIELDS }

export type TargetInput = z.output<z.ZodObject<typeof TARGET_FIELDS>>
