import { stripVTControlCharacters } from 'node:util'
import { type ArgsDef, defineCommand, renderUsage } from 'citty'
import type { Command, CommandTree } from './command.ts'
import { COMMON_FLAGS } from './parse.ts'

export function treeHelp(name: string, description: string, tree: CommandTree): Promise<string> {
  const subCommands = Object.fromEntries(
    Object.entries(tree).map(([sub, [description]]) => [sub, defineCommand({ meta: { description } })]),
  )
  return render(defineCommand({ meta: { name, description }, subCommands }))
}

export function commandHelp(name: string, description: string, { args }: Command): Promise<string> {
  return render(defineCommand({ meta: { name, description }, args: { ...args, ...COMMON_FLAGS } as ArgsDef }))
}

async function render(definition: Parameters<typeof renderUsage>[0]): Promise<string> {
  const usage = (await renderUsage(definition)).replace(/ +$/gm, '')
  return process.stdout.isTTY ? usage : stripVTControlCharacters(usage)
}
