// Starts the reference MCP server on a free loopback port and prints its URL. Left alone it would listen on every
// interface, and one of its tools prints its environment.
import { Server } from 'node:net'

const { listen } = Server.prototype
Server.prototype.listen = function () {
  return listen.call(this, 0, '127.0.0.1', () => console.error(`http://127.0.0.1:${this.address().port}/mcp`))
}

await import('@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js')
