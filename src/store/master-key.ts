import { randomBytes } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { Problem } from '../problem.ts'
import { syncFolderOf } from './files.ts'

const KEY_BYTES = 32

/** Where a rotation keeps the new key until the store has been sealed with it. */
export const pendingKeyFile = (file: string): string => `${file}.next`

/** Undefined when there is no such file. */
export function readMasterKey(file: string): Buffer | undefined {
  let text: string
  try {
    text = readFileSync(file, 'utf8').trim()
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    if (code === 'ENOENT') return undefined
    throw new Problem('unavailable', `Cannot read the master key ${file} (${code}).`)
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
    throw new Problem('unavailable', `Cannot write the master key ${file} (${(error as NodeJS.ErrnoException).code}).`)
  }
  return key
}
