import { delimiter, dirname, isAbsolute } from 'node:path'
import type { StdioTarget } from '../../store/registry/entities.ts'
import { isSecretName } from '../scrub.ts'

/** What programs need in order to find their tools and folders, on POSIX systems and on Windows. */
const INHERITED = [
  ...['HOME', 'USER', 'LOGNAME', 'SHELL', 'LANG', 'LC_ALL', 'TZ', 'TMPDIR'],
  ...['SYSTEMROOT', 'SYSTEMDRIVE', 'USERPROFILE', 'APPDATA', 'LOCALAPPDATA', 'PROGRAMFILES', 'TEMP'],
]

const URL_PASSWORD = /:\/\/[^\s/:@]*:([^\s/]+)@/
const ASSIGNMENT = /^([\w-]+)(?:=|: ?)(?!\/\/)(?:Bearer )?(.+)$/s

export function childEnvironment(target: StdioTarget): Record<string, string> {
  const inherited = INHERITED.filter((name) => process.env[name]).map((name) => [name, process.env[name]])
  // A launcher such as npx looks for its interpreter on the PATH, and a service's PATH may lack the folder of both.
  const PATH = [process.env.PATH, isAbsolute(target.command) && dirname(target.command)].filter(Boolean).join(delimiter)
  return { ...Object.fromEntries(inherited), PATH, ...target.env }
}

/** The values of variables and flags that are named like a secret, and passwords inside URLs. Longest first. */
export function credentialsOf({ env, args }: StdioTarget): string[] {
  const flags = args.map((word, index): [string, string | undefined] => {
    const [, name, value] = ASSIGNMENT.exec(word) ?? []
    if (name) return [name, value]
    const next = args[index + 1]
    return [word, word.startsWith('--') && !next?.startsWith('-') ? next : undefined]
  })
  const named = [...Object.entries(env), ...flags].filter(([name]) => isSecretName(name)).map(([, value]) => value)
  const passwords = [...Object.values(env), ...args].map((text) => URL_PASSWORD.exec(text)?.[1])
  return [...new Set([...named, ...passwords])]
    .filter((value): value is string => Boolean(value))
    .sort((a, b) => b.length - a.length)
}
