import { foldCase } from './fold-case.ts'
import { JsonNode } from './json.ts'
import { after, END, HAS_ESCAPE, NON_ASCII, START, TOKEN_SIZE } from './json-tape.ts'

/** JSON that is not the one plain message that was expected. The text never quotes the input. */
export class RpcError extends Error {}

export type Members<Name extends string> = Partial<Record<Name, JsonNode>>

const NONE = Object.freeze({})

const lower = (code: number): number => (code >= 0x41 && code <= 0x5a ? code | 0x20 : code)

function differsInCase(name: string): never {
  throw new RpcError(`a key differs from "${name}" only in case`)
}

/** Compares a key of plain ASCII without making a string of it. */
function isName(source: Uint8Array, start: number, name: string): boolean {
  let isExact = true
  for (let index = 0; index < name.length; index++) {
    const byte = source[start + index] as number
    const code = name.charCodeAt(index)
    if (byte === code) continue
    if (lower(byte) !== lower(code)) return false
    isExact = false
  }
  return isExact || differsInCase(name)
}

/**
 * Makes a reader of some of an object's members, whose names are ASCII. It refuses a key that a case-insensitive
 * decoder would take for one of them, since the other side would then act on a value that was never checked.
 */
export function memberReader<const Name extends string>(...names: Name[]): (object?: JsonNode) => Members<Name> {
  const byFolded = new Map(names.map((name) => [foldCase(name), name]))

  function nameAt({ source, tape }: JsonNode, token: number): Name | undefined {
    if ((tape[token] as number) & (HAS_ESCAPE | NON_ASCII)) {
      const key = new JsonNode(source, tape, token).string() as string
      const name = byFolded.get(foldCase(key))
      return name === undefined || name === key ? name : differsInCase(name)
    }
    const start = (tape[token + START] as number) + 1
    const length = (tape[token + END] as number) - 1 - start
    for (const name of names) if (name.length === length && isName(source, start, name)) return name
    return undefined
  }

  return (object) => {
    if (object?.type !== 'object') return NONE
    const { source, tape } = object
    const members: Members<Name> = {}
    const last = after(tape, object.token)
    for (let token = object.token + TOKEN_SIZE; token < last; token = after(tape, token + TOKEN_SIZE)) {
      const name = nameAt(object, token)
      if (name !== undefined) members[name] = new JsonNode(source, tape, token + TOKEN_SIZE)
    }
    return members
  }
}
