import { text } from 'node:stream/consumers'
import { Problem } from '../../problem.ts'
import { UsageError } from '../frame/command.ts'

/** The message never quotes what was given, since that may be the secret itself, put there by `$NAME`. */
export function readVariable(flag: string, name: string): string {
  const value = Object.hasOwn(process.env, name) ? process.env[name] : undefined
  if (value) return value
  const subject = /^[A-Z][A-Z_]{0,39}\d?$/.test(name) ? name : 'that one'
  throw new UsageError(`--${flag} takes the name of an exported variable, and ${subject} is empty or not set`)
}

async function askHidden(message: string): Promise<string> {
  const { isCancel, password } = await import('@clack/prompts')
  const answer = await password({ message, output: process.stderr })
  if (isCancel(answer)) throw new Problem('unavailable', 'Cancelled; nothing was changed.')
  return answer
}

/** A secret from standard input, or from a hidden prompt if that is a terminal. */
export async function readSecretInput(what: string): Promise<string> {
  const secret = (process.stdin.isTTY ? await askHidden(what) : await text(process.stdin)).trim()
  if (secret === '') throw new UsageError(`${what} is missing from standard input`)
  return secret
}
