import type { Target } from '../../store/registry/entities.ts'
import { credentialsOf } from '../../upstream/stdio/environment.ts'

export const SEALED = '[sealed]'

/**
 * A URL, or a program and its arguments, with credentials left out. `variables` are further ones that a credential may
 * have been taken from.
 */
export function shownTarget(target: Target, variables: Record<string, string> = {}): string[] {
  if (target.transport === 'http') return [target.url.replace(/\?.*/s, `?${SEALED}`)]
  const credentials = credentialsOf({ ...target, env: { ...variables, ...target.env } })
  const hide = (word: string): string => credentials.reduce((text, value) => text.replaceAll(value, SEALED), word)
  return [target.command, ...target.args.map(hide)]
}
