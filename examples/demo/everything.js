// Starts the reference MCP server on a loopback port (the argument, or a free one) and prints its URL. Left alone it
// would listen on every interface, and one of its tools prints its environment.
import { Server } from 'node:net'

const port = Number(process.argv[2] ?? 0)
const { listen } = Server.prototype
Server.prototype.listen = function () {
  return listen.call(this, port, '127.0.0.1', () => console.error(`http://127.0.0.1:${this.address().port}/mcp`))
}

await import('@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js')
