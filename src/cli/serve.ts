import { type Command, command } from './command.ts'

export const serve: Command = command({ async run() {} })
