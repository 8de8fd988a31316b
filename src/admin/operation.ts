import type { z } from 'zod'
import type { Gateway } from '../gateway/gateway.ts'
import { Problem } from '../problem.ts'
import type { Store } from '../store/store.ts'
import { inputMessage } from './input-messages.ts'
import { type ActingPerson, checkRole, type Role } from './roles.ts'

/** Who is managing which home. */
export interface Admin {
  store: Store
  /** How the ledger names them: `cli:USER`, `api`, `portal`, or a person's name. */
  actor: string
  /** Only the command line may do what runs a program or reads a file. */
  isLocal: boolean
  /** Absent for the anonymous administrator: the command line, or a token or link made without `--as`. */
  person?: ActingPerson
  /** The versions that the caller will accept, from `If-Match`. See `checkVersion`. */
  expectedVersions?: string[]
  /** Aborts when the caller has gone, so that an operation which dials first need not save afterwards. */
  signal?: AbortSignal
  /** The gateway that the request came to. The command line has none. */
  gateway?: Gateway
}

interface Definition<Schema extends z.ZodObject, Output> {
  /** One line, for the OpenAPI document. */
  summary: string
  /** Who may run it besides admins. By default, nobody. */
  roles?: Role[]
  input: Schema
  run(admin: Admin, input: z.output<Schema>): Output | Promise<Output>
}

/** A management operation. The CLI calls it, the API routes to it, and both show what it returns. */
export interface Operation<Schema extends z.ZodObject = z.ZodObject, Output = unknown> {
  (admin: Admin, input: z.input<Schema>): Promise<Output>
  summary: string
  roles: Role[]
  input: Schema
}

/** Any operation, for a route that passes on input which it has not checked. */
export type AnyOperation = ((admin: Admin, input: never) => Promise<unknown>) & Pick<Operation, keyof Operation>

export function operation<Schema extends z.ZodObject, Output>({
  summary,
  roles = [],
  input,
  run,
}: Definition<Schema, Output>): Operation<Schema, Output> {
  async function call(admin: Admin, raw: z.input<Schema>): Promise<Output> {
    checkRole(admin, roles)
    return run(admin, parseInput(input, raw))
  }
  return Object.assign(call, { summary, roles, input })
}

/** The message names the field and never quotes its value, which may be a credential. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, raw: unknown): z.output<Schema> {
  const parsed = schema.safeParse(raw, { error: inputMessage })
  if (parsed.success) return parsed.data
  const { issues } = parsed.error
  // A misspelt field also makes the right one missing, and is the better thing to name.
  const { code, path, message } = (issues.find(({ code }) => code === 'unrecognized_keys') ??
    issues[0]) as z.core.$ZodIssue
  const name = path.join('.') || (code === 'invalid_type' && 'input')
  const field = name ? `Invalid ${name}: ` : ''
  throw new Problem('invalid_input', `${field}${message.replace(/\.$/, '')}.`)
}
