import { once } from 'node:events'
import { connect, createServer, type Socket } from 'node:net'
import { createInterface } from 'node:readline'
import { launch } from './launch.ts'
import { CONTROL_SOCKET, GATE_SOCKET, type RelayOrder, RUN_FOLDER } from './protocol.ts'
import { joinSockets } from './sockets.ts'

const toGate = (): Socket => connect(`${RUN_FOLDER}/${GATE_SOCKET}`)

/**
 * Runs inside the sandbox, with no more rights than the agent. It offers the gate on the sandbox's own loopback, starts
 * the agent, and hands it signals, which bubblewrap would not.
 */
export async function relay(): Promise<never> {
  const control = connect(`${RUN_FOLDER}/${CONTROL_SOCKET}`)
  control.on('error', () => {}).on('close', () => process.exit(1))
  const lines = createInterface({ input: control })[Symbol.asyncIterator]()
  const order: RelayOrder = JSON.parse((await lines.next()).value)
  await Promise.all([
    listen(order.gatePort, (client) => joinSockets(client, toGate())),
    ...order.forwards.map(([port, authority]) => listen(port, (client) => tunnel(client, authority))),
  ])
  const agent = launch(order)
  void agent.exited.then((code) => process.exit(code))
  for await (const signal of lines) agent.signal(signal as NodeJS.Signals)
  return process.exit(1)
}

function listen(port: number, serve: (client: Socket) => void): Promise<unknown> {
  return once(createServer({ allowHalfOpen: true, noDelay: true }, serve).listen(port, '127.0.0.1'), 'listening')
}

/** Many clients never use a proxy for localhost, so the relay asks the proxy for them. */
function tunnel(client: Socket, authority: string): void {
  const gate = toGate()
  const giveUp = (): void => {
    client.destroy()
    gate.destroy()
  }
  for (const socket of [client, gate]) socket.on('error', giveUp)
  gate.write(`CONNECT ${authority} HTTP/1.1\r\nhost: ${authority}\r\n\r\n`)
  // The gate writes its answer's head in one piece.
  gate.once('data', (answer: Buffer) => {
    if (!answer.toString('latin1', 0, 13).endsWith(' 200 ')) return giveUp()
    client.write(answer.subarray(answer.indexOf('\r\n\r\n') + 4))
    joinSockets(client, gate)
  })
}
