/** What `import` and `setup` share. */
import { existsSync } from 'node:fs'
import type { Placement } from '../../admin/import/plan.ts'
import { Problem } from '../../problem.ts'
import type { Store } from '../../store/store.ts'
import type { Arguments, Invocation } from '../frame/command.ts'
import { askUnconfined } from '../servers/ask-unconfined.ts'

export const MOVE_FLAGS = {
  'dry-run': { type: 'boolean', description: 'Show the plan, and run and change nothing' },
  'allow-private': { type: 'boolean', description: 'Also take host names that resolve to private addresses' },
  unconfined: {
    type: 'boolean',
    description: "Let the commands reach the gateway's home, where that cannot be prevented",
  },
} as const satisfies Arguments

export const isInteractive = (): boolean => process.stdin.isTTY && process.stderr.isTTY

/** The store, unless opening it would make one. */
export async function existingStore({ home, admin }: Pick<Invocation, 'home' | 'admin'>): Promise<Store | undefined> {
  return existsSync(process.env.SABLE_DATABASE_URL ? home.masterKeyFile : home.storeFile)
    ? (await admin()).store
    : undefined
}

export async function agrees(message: string): Promise<boolean> {
  const { confirm } = await import('@clack/prompts')
  return (await confirm({ message, output: process.stderr })) === true
}

export async function confirmOrStop(message: string): Promise<void> {
  if (!(await agrees(message))) throw new Problem('unavailable', 'Cancelled; nothing was changed.')
}

/** Only the flag or a person's answer lifts the confinement; --yes does not. */
export async function runsUnconfined(
  args: { unconfined: boolean | undefined },
  placements: Placement[],
): Promise<boolean> {
  const commands = placements.filter(({ state, target }) => state === 'new' && target.transport === 'stdio')
  return args.unconfined ?? askUnconfined([...new Set(commands.map(({ server }) => server.name))])
}
