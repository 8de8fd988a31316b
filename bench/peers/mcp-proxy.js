// mcp-proxy, through its library: its command line offers neither an HTTP upstream nor JSON answers. It has no
// allowlist, so it checks nothing.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { Server } from '@modelcontextprotocol/server'
import { proxyServer, startHTTPServer } from 'mcp-proxy'

const { port, url, command, relay } = JSON.parse(process.argv[2])

const client = new Client({ name: 'mcp-proxy', version: '1.0.0' })
await client.connect(
  command
    ? new StdioClientTransport({ command: command[0], args: command.slice(1) })
    : new StreamableHTTPClientTransport(new URL(url)),
)
const serverCapabilities = client.getServerCapabilities()

await startHTTPServer({
  host: '127.0.0.1',
  port,
  enableJsonResponse: !relay,
  eventStore: false,
  async createServer() {
    const server = new Server(client.getServerVersion(), { capabilities: serverCapabilities })
    await proxyServer({ client, server, serverCapabilities })
    return server
  },
})
