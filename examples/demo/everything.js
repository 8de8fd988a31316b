// The reference MCP server, on loopback only. Left alone it listens on every interface, and one of its tools
// prints its environment.
import { Server } from 'node:net'

const { listen } = Server.prototype
Server.prototype.listen = function (port, ready) {
  return listen.call(this, port, '127.0.0.1', ready)
}

await import('@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js')
