import { once } from 'node:events'
import { connect, createServer, type Socket } from 'node:net'
import { createInterface } from 'node:readline'
import { launch } from './launch.ts'
import { CONTROL_SOCKET, PROXY_SOCKET, type RelayOrder, RUN_FOLDER } from './protocol.ts'
import { joinSockets } from './sockets.ts'

const toProxy = (): Socket => connect(`${RUN_FOLDER}/${PROXY_SOCKET}`)

/**
 * Runs inside the sandbox, with no more rights than the command. It offers the proxy on the sandbox's own loopback, starts
 * the command, and hands it signals, which bubblewrap would not.
 */
export async function relay(): Promise<never> {
  const control = connect(`${RUN_FOLDER}/${CONTROL_SOCKET}`)
  control.on('error', () => {}).on('close', () => process.exit(1))
  const lines = createInterface({ input: control })[Symbol.asyncIterator]()
  const order: RelayOrder = JSON.parse((await lines.next()).value)
  await Promise.all([
    listen(order.proxyPort, (client) => joinSockets(client, toProxy())),
    ...order.forwards.map(([port, authority]) => listen(port, (client) => tunnel(client, authority))),
  ])
  const command = launch(order)
  void command.exited.then((code) => process.exit(code))
  for await (const signal of lines) command.signal(signal as NodeJS.Signals)
  return process.exit(1)
}

function listen(port: number, serve: (client: Socket) => void): Promise<unknown> {
  return once(createServer({ allowHalfOpen: true, noDelay: true }, serve).listen(port, '127.0.0.1'), 'listening')
}

/** Many clients never use a proxy for localhost, so the relay asks the proxy for them. */
function tunnel(client: Socket, authority: string): void {
  const proxy = toProxy()
  const giveUp = (): void => {
    client.destroy()
    proxy.destroy()
  }
  for (const socket of [client, proxy]) socket.on('error', giveUp)
  proxy.write(`CONNECT ${authority} HTTP/1.1\r\nhost: ${authority}\r\n\r\n`)
  // The proxy writes its answer's head in one piece.
  proxy.once('data', (answer: Buffer) => {
    if (!answer.toString('latin1', 0, 13).endsWith(' 200 ')) return giveUp()
    client.write(answer.subarray(answer.indexOf('\r\n\r\n') + 4))
    joinSockets(client, proxy)
  })
}
