/** What `import` and `setup` share. */
import { existsSync } from 'node:fs'
import { Problem } from '../../problem.ts'
import type { Store } from '../../store/store.ts'
import type { Arguments, Invocation } from '../frame/command.ts'

export const MOVE_FLAGS = {
  'dry-run': { type: 'boolean', description: 'Show the plan, and run and change nothing' },
  'allow-private': { type: 'boolean', description: 'Also take host names that resolve to private addresses' },
} as const satisfies Arguments

export const isInteractive = (): boolean => process.stdin.isTTY && process.stderr.isTTY

/** The store, unless opening it would make one. */
export async function existingStore({ home, admin }: Pick<Invocation, 'home' | 'admin'>): Promise<Store | undefined> {
  return process.env.SABLE_DATABASE_URL || existsSync(home.storeFile) ? (await admin()).store : undefined
}

export async function agrees(message: string): Promise<boolean> {
  const { confirm } = await import('@clack/prompts')
  return (await confirm({ message, output: process.stderr })) === true
}

export async function confirmOrStop(message: string): Promise<void> {
  if (!(await agrees(message))) throw new Problem('unavailable', 'Cancelled; nothing was changed.')
}
