import { stripVTControlCharacters } from 'node:util'
import { type ArgsDef, type CommandDef, renderUsage } from 'citty'
import type { Arguments, CommandTree } from './command.ts'

export async function help(
  name: string,
  description: string,
  of: { tree?: CommandTree; args?: Arguments },
): Promise<string> {
  const named = Object.entries(of.tree ?? {}).map(([sub, [description]]) => [sub, { meta: { description } }])
  const subCommands: CommandDef['subCommands'] = of.tree && Object.fromEntries(named)
  const usage = await renderUsage({ meta: { name, description }, args: of.args as ArgsDef, subCommands })
  return `${(process.stdout.isTTY ? usage : stripVTControlCharacters(usage)).replace(/ +$/gm, '')}\n`
}
