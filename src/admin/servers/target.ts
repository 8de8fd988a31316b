import { Problem } from '../../problem.ts'
import type { HttpTarget, Server, StdioTarget, Target } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { credentialNames } from '../../upstream/credentials/accounts.ts'
import { valuesOf } from '../../upstream/credentials/of-target.ts'
import { given, merged } from '../change.ts'
import type { Admin } from '../operation.ts'
import { checkUrlField } from './address.ts'
import { hasAuthScheme } from './auth-scheme.ts'
import { withConfinement } from './confinement.ts'
import { findProgram } from './find-program.ts'
import { withMarks } from './marks.ts'
import { CONFINEMENT_FIELDS, HTTP_FIELDS, STDIO_FIELDS, TARGET_FIELDS, type TargetInput } from './target-fields.ts'

const namesGiven = (input: object, fields: object): string[] => Object.keys(given(input)).filter((n) => n in fields)

export const changesTarget = (input: TargetInput): boolean => namesGiven(input, TARGET_FIELDS).length > 0

/** An input as the ledger may keep it: sealed fields appear by name only. */
export function withoutSecrets(input: TargetInput): Record<string, unknown> {
  const sealed = namesGiven(input, { ...HTTP_FIELDS, ...STDIO_FIELDS })
  const open = Object.entries(input).filter(([name]) => !sealed.includes(name) && name !== 'reviewed')
  return { ...Object.fromEntries(open), ...(sealed.length > 0 && { sealed }) }
}

/** A few servers do take a bare token, so this is no error. */
export function warnOfBareToken({ auth_header }: TargetInput): string[] {
  return auth_header && !hasAuthScheme(auth_header)
    ? ['auth_header has no scheme and is sent as it is; most servers want "Bearer " before the token.']
    : []
}

/** Undefined if it is lost or damaged, so that the server can still be listed, entered again or removed. */
export async function storedTarget(store: Store, server: Server): Promise<Target | undefined> {
  try {
    return await store.servers.target(server.id)
  } catch (error) {
    if (error instanceof Problem) return undefined
    throw error
  }
}

export async function requiredTarget(store: Store, server: Server): Promise<Target> {
  const target = await storedTarget(store, server)
  if (target) return target
  throw new Problem('conflict', `The address of "${server.name}" is lost; give it again with "sablegw servers edit".`)
}

/** Whether credentials meant for one target may go to the other. */
export function isSameOrigin(one: Target | undefined, other: Target): boolean {
  if (one?.transport !== 'http' || other.transport !== 'http') return one?.transport === other.transport
  return new URL(one.url).origin === new URL(other.url).origin
}

function httpTarget(current: HttpTarget | undefined, input: TargetInput): HttpTarget {
  const address = input.url ?? current?.url
  if (address === undefined) throw new Problem('invalid_input', 'Invalid url: a server needs one.')
  const url = Object.assign(new URL(address), { hash: '' }).href
  const { ca = current?.ca } = input
  const target: HttpTarget = { transport: 'http', url, headers: {}, ...(ca && { ca }) }
  const named = Object.fromEntries(Object.entries(input.headers ?? {}).map(([name, v]) => [name.toLowerCase(), v]))
  if ('authorization' in named && input.auth_header !== undefined) {
    throw new Problem('invalid_input', 'Invalid headers: auth_header already gives "authorization".')
  }
  const earlier = current && isSameOrigin(current, target) ? current.headers : {}
  const kept = input.headers === null ? given({ authorization: earlier.authorization }) : earlier
  return {
    ...target,
    headers: merged(kept as Record<string, string>, { ...named, ...given({ authorization: input.auth_header }) }),
  }
}

function stdioTarget(current: StdioTarget | undefined, input: TargetInput, field: string): StdioTarget {
  const env = merged(current?.env ?? {}, input.env)
  const [program, ...args] = input.command ?? []
  const { cwd = process.cwd() } = input
  if (program !== undefined) {
    return { ...current, transport: 'stdio', command: findProgram(program, cwd, env.PATH), args, env, cwd }
  }
  if (!current) throw new Problem('invalid_input', `Invalid ${field}: it is only for a server that is a command.`)
  return { ...current, env, cwd: input.cwd ?? current.cwd }
}

/** Planning a target reads no stored value. */
type Planner = Pick<Admin, 'isLocal'> & { store: Pick<Store, 'home'> }

function withAddress(admin: Planner, current: Target | undefined, input: TargetInput): Target {
  const [httpField] = namesGiven(input, HTTP_FIELDS)
  const [stdioField] = namesGiven(input, { ...STDIO_FIELDS, ...CONFINEMENT_FIELDS })
  const command = current?.transport === 'stdio' ? current : undefined
  if (!admin.isLocal && (stdioField || (command && httpField))) {
    throw new Problem('forbidden', 'Only the command line can register or change a command, or what it may reach.')
  }
  if (httpField && stdioField) {
    throw new Problem('invalid_input', `Invalid ${stdioField}: it is for a command, and ${httpField} is for a URL.`)
  }
  if (stdioField) return withConfinement(stdioTarget(command, input, stdioField), input, admin.store.home)
  return !httpField && current ? current : httpTarget(current?.transport === 'http' ? current : undefined, input)
}

/** The target that results from applying an input to the current one. */
export function withTarget(admin: Planner, current: Target | undefined, input: TargetInput): Target {
  if (!admin.isLocal && (input.plain !== undefined || input.secret === null)) {
    throw new Problem('forbidden', 'Only the command line can stop a value from being scrubbed.')
  }
  return withMarks(withAddress(admin, current, input), current, input)
}

/** Refuses settings that cannot go together. */
export function checkTogether(server: Server, target: Target | undefined): void {
  if (!server.per_person || !target) return
  if (target.transport === 'stdio' && target.shared) {
    throw new Problem('invalid_input', 'A server cannot be both shared and per person: its one process has one login.')
  }
  const replaceable = credentialNames(target)
  const common = valuesOf(target).find(({ name, credentials }) => credentials.length > 0 && !replaceable.includes(name))
  if (!common) return
  const cause = `Everyone would share the credential in "${common.name}", which no account can replace`
  const remedy = "Move it to a header or variable, or mark it as plain if it is nobody's account"
  throw new Problem('invalid_input', `Invalid per_person: ${cause}. ${remedy}.`)
}

export async function checkAddress(server: Server, target: Target, admin?: Admin): Promise<void> {
  if (target.transport === 'http') await checkUrlField('url', target.url, server.allow_private, admin)
}
