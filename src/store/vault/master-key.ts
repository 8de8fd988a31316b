import { randomBytes } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { Problem } from '../../problem.ts'
import { systemCause } from '../../system-error.ts'
import { syncFolderOf, timeStamp } from '../files.ts'

const KEY_BYTES = 32

/** Where a rotation keeps the new key until the store has been sealed with it. */
export const pendingKeyFile = (file: string): string => `${file}.next`

/** No key is ever deleted, since a backup may be sealed with it. */
const retiredPrefix = (file: string): string => `${file}.retired-`

/** Undefined when there is no such file. */
export function readMasterKey(file: string): Buffer | undefined {
  let text: string
  try {
    text = readFileSync(file, 'utf8').trim()
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined
    throw new Problem('unavailable', `Cannot read the master key ${file} (${systemCause(error)}).`)
  }
  if (/^[0-9a-f]{64}$/i.test(text)) return Buffer.from(text, 'hex')
  if (/^[\w+/-]{43}=?$/.test(text)) return Buffer.from(text, 'base64')
  throw new Problem(
    'unavailable',
    `The master key ${file} is not ${KEY_BYTES} bytes in hex or base64; put back the right file.`,
  )
}

/** Never overwrites: losing a master key loses every credential. */
export function createMasterKey(file: string): Buffer {
  const key = randomBytes(KEY_BYTES)
  try {
    writeFileSync(file, `${key.toString('hex')}\n`, { flag: 'wx', mode: 0o600, flush: true })
    syncFolderOf(file)
  } catch (error) {
    throw new Problem('unavailable', `Cannot write the master key ${file} (${systemCause(error)}).`)
  }
  return key
}

/** A crash can leave half a file, which must not stand in the way of a key that fits. */
function readIfWhole(file: string): Buffer | undefined {
  try {
    return readMasterKey(file)
  } catch {
    return undefined
  }
}

export const readPendingKey = (file: string): Buffer | undefined => readIfWhole(pendingKeyFile(file))

/** The master key, and the pending and retired ones beside it. */
export function keyFiles(file: string): string[] {
  const names = existsSync(dirname(file)) ? readdirSync(dirname(file)) : []
  const retired = names.filter((name) => name.startsWith(basename(retiredPrefix(file))))
  return [file, pendingKeyFile(file), ...retired.map((name) => join(dirname(file), name))]
}

export const knownKeys = (file: string): Buffer[] => keyFiles(file).flatMap((each) => readIfWhole(each) ?? [])

export function createPendingKey(file: string): Buffer {
  if (existsSync(pendingKeyFile(file))) renameSync(pendingKeyFile(file), `${retiredPrefix(file)}${timeStamp()}-unused`)
  return createMasterKey(pendingKeyFile(file))
}

/** Puts the pending key in place. Returns where the key that it replaced is kept, if there was one. */
export function promotePendingKey(file: string): string | undefined {
  const retired = existsSync(file) ? `${retiredPrefix(file)}${timeStamp()}` : undefined
  if (retired) writeFileSync(retired, readFileSync(file), { flag: 'wx', mode: 0o600, flush: true })
  renameSync(pendingKeyFile(file), file)
  syncFolderOf(file)
  return retired
}
