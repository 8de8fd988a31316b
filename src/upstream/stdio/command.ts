import { accessSync, constants } from 'node:fs'
import { confinementObstacle, hideHome } from '../../sandbox/hide-home.ts'
import { watchReplacement } from '../../sandbox/secrets.ts'
import type { Home } from '../../store/home.ts'
import type { Server, StdioTarget } from '../../store/registry/entities.ts'
import { childEnvironment } from './environment.ts'
import type { Command } from './process-tree.ts'
import { type ConfinementEvents, sandboxedCommand } from './sandboxed.ts'

/** Its message may be shown to agents, and follows "The command of the server …". */
export class CannotStart extends Error {}

export interface CommandOptions {
  server: Server
  target: StdioTarget
  home: Home
  personId?: string
}

/** A server's command, confined as its target says. */
export function confinedCommand(
  { server, target, home, personId }: CommandOptions,
  events: ConfinementEvents,
): Command {
  const plain = { words: [target.command, ...target.args], env: childEnvironment(target), cwd: target.cwd }
  if (target.unconfined && !target.sandbox) return plain
  const obstacle = confinementObstacle()
  if (obstacle) {
    const remedy = `To start it anyway, run: sablegw servers edit ${server.name}${target.sandbox ? ' --no-sandbox' : ''} --unconfined`
    throw new CannotStart(`was not started, as it cannot be kept from the master key here: ${obstacle}. ${remedy}`)
  }
  // Once it is inside another program's words, a missing program would be just an exit code.
  accessSync(target.command, constants.X_OK)
  if (target.sandbox) return sandboxedCommand({ serverId: server.id, personId }, target, home, events)
  const { prefix, covered, onSpawn } = hideHome(home)
  return {
    ...plain,
    words: [...prefix, ...plain.words],
    onSpawn,
    release: watchReplacement(covered, events.onUncovered),
  }
}
