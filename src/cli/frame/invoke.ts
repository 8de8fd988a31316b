import { userInfo } from 'node:os'
import type { Admin } from '../../admin/operation.ts'
import { locateHome } from '../../store/home.ts'
import { note, print } from '../terminal/output.ts'
import type { Command, Invocation } from './command.ts'

/** How the ledger names whoever typed the command. */
export function cliActor(): string {
  try {
    return `cli:${userInfo().username}`
  } catch {
    // A container may run under an id that has no account.
    return `cli:uid ${process.getuid?.()}`
  }
}

/** Runs a command, and closes the store if it opened one. Returns the exit code. */
export async function invoke(command: Command, { args, rest }: Pick<Invocation, 'args' | 'rest'>): Promise<number> {
  const home = locateHome(args.home as string | undefined)
  const json = Boolean(args.json)
  let opened: Admin | undefined

  async function admin(say: (text: string) => void = note): Promise<Admin> {
    const { openStore } = await import('../../store/open.ts')
    const onNewMasterKey = (file: string): void =>
      say(`Made the master key ${file}. Keep a copy: stored credentials cannot be read without it.`)
    opened ??= { store: await openStore(home, { onNewMasterKey }), actor: cliActor(), isLocal: true }
    return opened
  }

  const show: Invocation['show'] = (result, forPeople) => {
    const text = json ? JSON.stringify(result, null, 2) : forPeople(result)
    if (text) print(text)
  }

  try {
    return (await command.run({ args, rest, json, home, admin, show })) ?? 0
  } finally {
    await opened?.store.close()
  }
}
