import { confinementObstacle } from '../../sandbox/hide-home.ts'
import { note } from '../terminal/output.ts'

/** Whether these stdio servers are to be saved as unconfined. Asks only on a terminal, and where they could not start. */
export async function askUnconfined(names: string[]): Promise<boolean> {
  const obstacle = names.length > 0 && process.stdin.isTTY && process.stderr.isTTY && confinementObstacle()
  if (!obstacle) return false
  note(`A local server is kept from the gateway's master key and variables, but here that cannot be done: ${obstacle}.`)
  note('Without it, an agent that can make the server read files could read every stored credential.')
  const { confirm } = await import('@clack/prompts')
  const message = `Run ${names.join(', ')} unconfined?`
  return (await confirm({ message, initialValue: false, output: process.stderr })) === true
}
