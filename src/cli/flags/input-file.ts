import { readFileSync } from 'node:fs'
import { Problem } from '../../problem.ts'
import { systemCause } from '../../system-error.ts'

/** A file that was named on the command line, by a flag or else as an argument. */
export function readInputFile(path: string, flag?: string): Buffer {
  try {
    return readFileSync(path)
  } catch (error) {
    throw new Problem('not_found', `Cannot read ${path}${flag ? ` for --${flag}` : ''} (${systemCause(error)}).`)
  }
}
