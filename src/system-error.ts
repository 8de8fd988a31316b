import { getSystemErrorMap } from 'node:util'

/** Why the system refused a file, such as `ENOENT: no such file or directory`. */
export function systemCause(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException
  return ([...getSystemErrorMap().values()].find(([name]) => name === code) ?? [code]).join(': ')
}
