import { existsSync, realpathSync } from 'node:fs'
import { resolve } from 'node:path'
import type { Home } from '../../store/home.ts'
import { UsageError } from '../frame/command.ts'

const real = (path: string): string => (existsSync(path) ? realpathSync(path) : resolve(path))

/** Where a write to `path` would land, unless that is the store, the master key or a file kept beside either. */
export function outputFile(path: string, { storeFile, masterKeyFile }: Home): string {
  const file = real(path)
  if ([storeFile, masterKeyFile].some((own) => file.startsWith(real(own)))) {
    throw new UsageError(`${path} is a name that the home itself uses`)
  }
  return file
}
