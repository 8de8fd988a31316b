import { closeSync, existsSync, openSync, readdirSync, readSync, realpathSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, dirname, isAbsolute, join, resolve } from 'node:path'
import { findProgram, isProgram, isSteerable, isWithin, isWithinAny, type Trace, trace } from './paths.ts'

/** The parts of an installation that hold code. Its top often holds tokens too, as `~/.cargo` does. */
const CODE_PARTS = [
  ...['bin', 'sbin', 'lib', 'lib64', 'libexec', 'include', 'share'],
  ...['pyvenv.cfg', 'ssl/cacert.pem', 'ssl/cert.pem', 'ssl/openssl.cnf'],
  ...['shims', 'version', 'versions', 'plugins', 'installs'],
]
const PROGRAM_FOLDER = /\/(s?bin|shims)$/
const SCRIPT = /\.([cm]?[jt]s|py|sh|rb|pl|php|jar)$/

export interface InstallContext {
  cwd: string
  searchPath: string[]
  userHome: string
  writable: string[]
  /** Whether it may start programs that nothing names, as an agent does. */
  startsAnything?: boolean
}

/** What must be readable for a command, and the programs on PATH, to start: wherever they were installed. */
export function findInstalls(
  command: string[],
  { cwd, searchPath, userHome, writable, startsAnything }: InstallContext,
): Trace[] {
  const found: Trace[] = []
  const added = new Set<string>()
  const followed = new Set<string>()
  const isShared = (folder: string): boolean =>
    [join(userHome, '.local/share'), join(userHome, '.config'), tmpdir(), '/tmp'].some((each) => isWithin(each, folder))

  function add(path: string): void {
    if (added.has(path)) return
    added.add(path)
    const traced = trace(path)
    if (traced && !isSteerable(traced, writable) && !isShared(traced.real)) found.push(traced)
  }

  function addPrefix(prefix: string): void {
    for (const part of isShared(prefix) ? ['bin', 'lib', 'lib64'] : CODE_PARTS) add(join(prefix, part))
  }

  /** A file's own folder is shown only if the operator alone chose the file. */
  function addSurroundings(file: string, isOperators: boolean): void {
    const folder = dirname(file)
    const modules = /^.*?\/node_modules(?=\/)/.exec(file)?.[0]
    if (modules) add(modules)
    else if (PROGRAM_FOLDER.test(folder)) addPrefix(dirname(folder))
    if (modules || !isOperators) return
    const project = [folder, dirname(folder)].find((each) => existsSync(join(each, 'package.json')) && !isShared(each))
    add(file)
    add(project ?? folder)
  }

  function follow(file: string | undefined, isOperators: boolean): void {
    const traced = file === undefined ? undefined : trace(file)
    if (!traced || followed.has(file as string) || !statSync(traced.real).isFile()) return
    followed.add(file as string)
    const isTrusted = isOperators && !isSteerable(traced, writable) && !isWithinAny(traced.real, writable)
    if (isTrusted) found.push(traced)
    else if (!isProgram(traced.real) && !isWithinAny(traced.real, writable)) return
    // A virtual environment is found beside the link to its interpreter, not beside the interpreter.
    for (const { path } of traced.links) if (isProgram(path)) addSurroundings(path, false)
    addSurroundings(traced.real, isTrusted)
    for (const interpreter of interpretersOf(traced.real)) follow(findProgram(interpreter, searchPath), isTrusted)
    // The links between the working folder and an installation, such as a version manager's aliases.
    if (
      isWithinAny(
        traced.real,
        found.map(({ real }) => real),
      )
    )
      found.push(traced)
  }

  for (const folder of searchPath.filter((entry) => isAbsolute(entry))) {
    add(folder)
    if (PROGRAM_FOLDER.test(folder)) addPrefix(dirname(folder))
  }
  follow(findProgram(command[0] as string, searchPath), true)
  const script = command.slice(1).find((word) => !word.startsWith('-'))
  if (script && SCRIPT.test(script)) follow(resolve(cwd, script), true)
  for (const name of startedBy(command)) follow(findProgram(name, searchPath), true)
  // An installer often leaves only a link on PATH.
  for (const link of startsAnything ? searchPath.flatMap(linksOutOfSystem) : []) {
    if (!isProgram(link)) continue
    add(link)
    follow(link, false)
  }
  return found
}

/** The words that may name a program in the line of `sh -c` or `env`. */
function startedBy([program = '', ...words]: string[]): string[] {
  const isLauncher = /^(env|(ba|da|z|k|fi)?sh)$/.test(basename(program))
  return isLauncher
    ? [...new Set(words.join(' ').match(/(?<![^\s;&|(`'"])\w[\w.-]*(?![^\s;&|)`'"])/g))].slice(0, 200)
    : []
}

function linksOutOfSystem(folder: string): string[] {
  const leavesSystem = (link: string): boolean => existsSync(link) && !realpathSync.native(link).startsWith('/usr/')
  try {
    const links = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink())
    return isAbsolute(folder) ? links.map(({ name }) => join(folder, name)).filter(leavesSystem) : []
  } catch {
    return []
  }
}

/** The program on a script's first line and, after `env`, the one that it starts. */
function interpretersOf(file: string): string[] {
  const start = Buffer.alloc(256)
  try {
    const descriptor = openSync(file, 'r')
    readSync(descriptor, start)
    closeSync(descriptor)
  } catch {
    return []
  }
  const [program, ...words] = /^#!\s*([^\n\0]+)/.exec(start.toString())?.[1]?.trim().split(/\s+/) ?? []
  if (!program) return []
  const started = basename(program) === 'env' && words.find((word) => !/^-|=/.test(word))
  return started ? [program, started] : [program]
}
