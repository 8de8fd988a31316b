/** Which of the values that a server is given are credentials. All are sealed at rest; only these are scrubbed. */
import type { HttpTarget, StdioTarget, Target } from '../../store/registry/entities.ts'
import { isCredential, looksRandom } from './recognize.ts'
import { canBeScrubbed } from './scrub.ts'

interface NamedValue {
  kind: 'header' | 'query' | 'path' | 'variable' | 'argument'
  name: string
  value: string
}

export interface TargetValue extends NamedValue {
  /** What must not reach an agent: the value, the credentials inside it, or nothing. */
  credentials: string[]
}

const AUTH_SCHEME = /^(bearer|basic|token|bot|apikey|api-key) +/i
const URL_PASSWORD = /:\/\/[^\s/:@]*:([^\s/]+)@/
const ASSIGNMENT = /^([\w.-]+)(?:=|: ?)(?!\/\/|=*$)(.+)$/s
/** As in a cookie, a connection string or a JSON object. */
const INNER_ASSIGNMENT = /(?:^|[\s;,{])"?([\w.-]{1,64})"?(?:=|: ?)(?!\/\/)(?:"([^"]+)"|((?:Bearer |Basic )?[^\s;,"]+))/g

/** `--secret` and `--plain` take a name in any case, with or without a flag's dashes. */
export const markName = (name: string): string => name.replace(/^-+/, '').toLowerCase()

function valuesInUrl({ searchParams, pathname }: URL): NamedValue[] {
  const query = [...searchParams].map(
    ([name, value]): NamedValue =>
      value === '' && looksRandom(name)
        ? { kind: 'query', name: 'query', value: name }
        : { kind: 'query', name, value },
  )
  // Hosted servers and webhooks put a token there. A UUID is more often an account's id.
  const segments = pathname.split('/').filter((segment) => /[g-z]/i.test(segment) && looksRandom(segment))
  return [...query, ...segments.map((value): NamedValue => ({ kind: 'path', name: 'path', value }))]
}

function httpValues({ headers, url }: HttpTarget): NamedValue[] {
  const named = Object.entries(headers).map(([name, value]): NamedValue => ({ kind: 'header', name, value }))
  return [...named, ...valuesInUrl(new URL(url))]
}

function stdioValues({ env, args }: StdioTarget): NamedValue[] {
  const variables = Object.entries(env).map(([name, value]): NamedValue => ({ kind: 'variable', name, value }))
  const flags = args.flatMap((word, at): NamedValue[] => {
    const [, name, value] = ASSIGNMENT.exec(word) ?? []
    const flag = /^--?[a-z][\w.-]*$/i.exec(args[at - 1] ?? '')?.[0]
    // The value of a flag that is named like a secret may hold a "=" too.
    const isFlagsValue = flag !== undefined && !word.startsWith('-') && (!name || isCredential(flag, ''))
    if (isFlagsValue) return [{ kind: 'argument', name: flag, value: word }]
    if (name && value && !looksRandom(name)) return [{ kind: 'argument', name, value }]
    return /^--?[a-z]/i.test(word) ? [] : [{ kind: 'argument', name: `argument-${at + 1}`, value: word }]
  })
  return [...variables, ...flags]
}

/** A value that is a credential, in the forms in which a server may echo it. */
function formsOf(value: string): string[] {
  const token = value.replace(/^[A-Za-z]+ +(?=\S+$)/, '')
  const login = /^basic /i.test(value) ? Buffer.from(token, 'base64').toString() : ''
  const isTokenEnough = !canBeScrubbed(value) || (AUTH_SCHEME.test(value) && canBeScrubbed(token))
  return [
    token,
    ...(isTokenEnough ? [] : [value]),
    ...(login.includes(':') ? [login.slice(login.indexOf(':') + 1)] : []),
  ]
}

const isOrBearsCredential = (name: string, value: string): boolean =>
  isCredential(name, value) || (AUTH_SCHEME.test(value) && /^\S+ +\S+$/.test(value))

function credentialsInside(value: string): string[] {
  const inUrl = value.includes('://') && URL.canParse(value) ? valuesInUrl(new URL(value)) : []
  const assigned = [...value.matchAll(INNER_ASSIGNMENT)].map(([, name = '', quoted, bare = '']) => ({
    name,
    value: quoted ?? bare,
  }))
  const found = [...inUrl, ...assigned].filter(({ name, value }) => isOrBearsCredential(name, value))
  return [...(URL_PASSWORD.exec(value)?.slice(1) ?? []), ...found.flatMap(({ value }) => formsOf(value))]
}

/** The first release took every header for a credential, and any name with one of these in it, but no short value. */
const wasScrubbedByFirstRelease = ({ kind, name, value }: NamedValue): boolean =>
  value.length >= 12 && (kind === 'header' || /key|token|secret|passw|credential|auth(?!or)|authoriz/i.test(name))

export function valuesOf(target: Target): TargetValue[] {
  const { marks } = target
  return (target.transport === 'http' ? httpValues(target) : stdioValues(target)).map((named) => {
    const { name, value } = named
    const mark = marks ? marks[markName(name)] : wasScrubbedByFirstRelease(named) && 'secret'
    const whole = mark === 'secret' || isOrBearsCredential(name, value) ? formsOf(value) : []
    return { ...named, credentials: mark === 'plain' ? [] : [...whole, ...credentialsInside(value)].filter(Boolean) }
  })
}

/** Longest first. */
export function credentialsOf(target: Target): string[] {
  const all = valuesOf(target).flatMap(({ credentials }) => credentials)
  return [...new Set(all)].sort((a, b) => b.length - a.length)
}

/** A target's marks. One from the first release gets those that keep scrubbed what was. */
export function marksOf(target: Target): NonNullable<Target['marks']> {
  if (target.marks) return target.marks
  const scrubbed = valuesOf(target).filter(
    (it) => wasScrubbedByFirstRelease(it) && !isOrBearsCredential(it.name, it.value),
  )
  return Object.fromEntries(scrubbed.map(({ name }) => [markName(name), 'secret']))
}
