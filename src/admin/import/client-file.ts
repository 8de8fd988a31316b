/** A client's settings file, in JSON with comments or in TOML. No message quotes it, since it holds secrets. */
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parse as parseToml } from '@decimalturn/toml-patch'
import { getNodeValue, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser'
import { Problem } from '../../problem.ts'
import { decoderFor } from '../../receipts/verify/input.ts'
import { systemCause } from '../../system-error.ts'

export type Members = Record<string, unknown>

export interface ClientFile {
  path: string
  bytes: Buffer
  text: string
  content: Members
}

export const membersOf = (value: unknown): Members =>
  typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as Members) : {}

export const valueAt = (root: unknown, ...path: string[]): unknown =>
  path.reduce((value, name) => (Object.hasOwn(membersOf(value), name) ? membersOf(value)[name] : undefined), root)

export const membersAt = (root: unknown, ...path: string[]): [string, unknown][] =>
  Object.entries(membersOf(valueAt(root, ...path)))

/** A single value counts as a list of one, so that a rule which lacks its brackets still restricts. */
export const listAt = (root: unknown, ...path: string[]): unknown[] => [valueAt(root, ...path) ?? []].flat()

export const isToml = (path: string): boolean => /\.toml$/i.test(path)

function readToml(path: string, text: string): unknown {
  try {
    return parseToml(text)
  } catch (error) {
    const { line } = error as { line?: number }
    throw new Problem('unavailable', `${path} is not valid TOML${line ? ` on line ${line}` : ''}.`)
  }
}

function readJsonc(path: string, text: string): unknown {
  const errors: ParseError[] = []
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
  const [first] = errors
  if (!first) return tree && getNodeValue(tree)
  const fault = printParseErrorCode(first.error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase()
  const line = text.slice(0, first.offset).split(/\r\n?|\n/).length
  throw new Problem('unavailable', `${path} is not valid JSON: ${fault} on line ${line}.`)
}

export function parseClientFile(path: string, bytes: Buffer): ClientFile {
  const text = decoderFor(bytes).decode(bytes)
  if (text.includes('\0')) throw new Problem('unavailable', `${path} is not UTF-8 text; save it as UTF-8.`)
  // The parsers make objects with no prototype, which cannot even be turned into text.
  return { path, bytes, text, content: membersOf(structuredClone((isToml(path) ? readToml : readJsonc)(path, text))) }
}

/** Only an absent file is no error: one that cannot be read may hold a rule. */
function unlessAbsent<T>(path: string, read: (path: string) => T): T | undefined {
  try {
    return read(path)
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined
    throw new Problem('unavailable', `Cannot read ${path} (${systemCause(error)}).`)
  }
}

export const bytesIfPresent = (path: string): Buffer | undefined => unlessAbsent(path, (file) => readFileSync(file))

export function readClientFile(path: string): ClientFile | undefined {
  const bytes = bytesIfPresent(path)
  return bytes && parseClientFile(path, bytes)
}

/** The paths of what a folder holds, if there is such a folder. */
export function pathsIn(folder: string, named = /./): string[] {
  const names = unlessAbsent(folder, (path) => readdirSync(path)) ?? []
  return names.filter((name) => named.test(name)).map((name) => join(folder, name))
}
