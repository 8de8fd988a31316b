import { delimiter, dirname, isAbsolute } from 'node:path'
import type { StdioTarget } from '../../store/registry/entities.ts'

/** What programs need in order to find their tools and folders, on POSIX systems and on Windows. */
const INHERITED = [
  ...['HOME', 'USER', 'LOGNAME', 'SHELL', 'LANG', 'LC_ALL', 'TZ', 'TMPDIR'],
  ...['SYSTEMROOT', 'SYSTEMDRIVE', 'USERPROFILE', 'APPDATA', 'LOCALAPPDATA', 'PROGRAMFILES', 'TEMP'],
  ...['COMSPEC', 'PATHEXT', 'HOMEDRIVE', 'HOMEPATH', 'USERNAME', 'PROCESSOR_ARCHITECTURE'],
]

export function childEnvironment(target: StdioTarget): Record<string, string> {
  const inherited = INHERITED.filter((name) => process.env[name]).map((name) => [name, process.env[name]])
  // A launcher such as npx looks for its interpreter on the PATH, and a service's PATH may lack the folder of both.
  const PATH = [process.env.PATH, isAbsolute(target.command) && dirname(target.command)].filter(Boolean).join(delimiter)
  return { ...Object.fromEntries(inherited), PATH, ...target.env }
}
