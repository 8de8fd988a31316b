/** Changes the servers in a client's file, and nothing else in it. */
import { chmod, writeFile } from 'node:fs/promises'
import { isDeepStrictEqual } from 'node:util'
import { patch } from '@decimalturn/toml-patch'
import { Problem } from '../../problem.ts'
import { writeWhole } from '../../store/files.ts'
import { realPath } from '../import/client-config.ts'
import { type ClientFile, isToml, type Members, membersOf, parseClientFile, valueAt } from '../import/client-file.ts'
import { withMember, withoutMember } from './edit-json.ts'
import { withoutTable, withTable } from './edit-toml.ts'

export interface FileEdit {
  remove: string[][]
  add: [path: string[], value: unknown][]
}

/** Encodes text as the file was, with its byte order mark if it had one. */
function encodeLike({ bytes }: ClientFile, text: string): Buffer {
  const encoding = bytes[0] === 0xff ? 'utf16le' : 'utf8'
  return Buffer.from(bytes.toString(encoding, 0, 4).startsWith('\ufeff') ? `\ufeff${text}` : text, encoding)
}

function editedContent(content: Members, { remove, add }: FileEdit): Members {
  const edited = structuredClone(content)
  for (const path of remove) delete membersOf(valueAt(edited, ...path.slice(0, -1)))[path.at(-1) as string]
  for (const [path, value] of add) {
    const parent = path
      .slice(0, -1)
      .reduce((members, name) => Object.assign(members, { [name]: members[name] ?? {} })[name] as Members, edited)
    parent[path.at(-1) as string] = value
  }
  return edited
}

/** A table that has lost its last server may be gone from TOML altogether. */
const withoutEmpty = (content: Members): Members =>
  Object.fromEntries(Object.entries(content).filter(([, value]) => !isDeepStrictEqual(value, {})))

/** The file's new bytes. They are read back, and used only if they say exactly what was meant. */
export function editedBytes(file: ClientFile, edit: FileEdit): Buffer {
  const expected = editedContent(file.content, edit)
  const [without, withAdded] = isToml(file.path) ? [withoutTable, withTable] : [withoutMember, withMember]
  const inPlace = (): string =>
    edit.remove.reduce(
      without,
      edit.add.reduce((text, [path, value]) => withAdded(text, path, value), file.text),
    )
  // toml-patch can also edit servers that stand in one inline table, but it does not keep every comment.
  const ways = isToml(file.path) ? [inPlace, (): string => patch(file.text, expected)] : [inPlace]
  for (const way of encodeLike(file, file.text).equals(file.bytes) ? ways : []) {
    try {
      const bytes = encodeLike(file, way())
      if (isDeepStrictEqual(withoutEmpty(parseClientFile(file.path, bytes).content), withoutEmpty(expected)))
        return bytes
    } catch {}
  }
  throw new Problem(
    'conflict',
    `${file.path} cannot be edited without changing more than its servers; check that it is UTF-8 and has no name twice.`,
  )
}

/** Replaces a file in one step. A link to it stays a link. */
export function replaceFile(path: string, bytes: Buffer, mode: number): Promise<void> {
  return writeWhole(realPath(path), async (draft) => {
    await writeFile(draft, bytes)
    await chmod(draft, mode)
  })
}
