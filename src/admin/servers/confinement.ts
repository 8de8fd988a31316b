import { resolve } from 'node:path'
import { Problem } from '../../problem.ts'
import type { Home } from '../../store/home.ts'
import type { StdioTarget } from '../../store/registry/entities.ts'
import { checkSandbox } from '../../upstream/stdio/sandboxed.ts'
import type { TargetInput } from './target-fields.ts'

type Mount = NonNullable<StdioTarget['sandbox']>['mounts'][number]

function readMount(text: string): Mount {
  const path = text.replace(/:r[ow]$/, '')
  return { path: resolve(path), read_only: text.endsWith(':ro') }
}

export const writeMount = ({ path, read_only }: Mount): string => (read_only ? `${path}:ro` : path)

/** Applies what a command may reach. Each list is replaced whole. */
export function withConfinement(current: StdioTarget, input: TargetInput, home: Home): StdioTarget {
  const { sandbox: earlier, ...target } = current
  const { unconfined = current.unconfined, shared = current.shared, sandbox: isSandboxed = Boolean(earlier) } = input
  if (!isSandboxed && (input.mounts?.length || input.allowed_hosts?.length)) {
    throw new Problem('invalid_input', '--mount and --allow-host say what a sandbox may reach, so add --sandbox.')
  }
  if (isSandboxed && unconfined) {
    const remedy = input.sandbox ? '--no-unconfined' : '--no-sandbox'
    throw new Problem(
      'invalid_input',
      `A server cannot have both --sandbox and --unconfined; to switch, add ${remedy}.`,
    )
  }
  const mounts = (input.mounts === undefined ? earlier?.mounts : input.mounts?.map(readMount)) ?? []
  const hosts = (input.allowed_hosts === undefined ? earlier?.hosts : input.allowed_hosts) ?? []
  const confined = { ...target, unconfined, shared, ...(isSandboxed && { sandbox: { mounts, hosts } }) }
  checkSandbox(confined, home)
  return confined
}
