// Each client lists the tools and then makes the calls in order, on one connection.
import { fileURLToPath } from 'node:url'
import { Client as ClientV2, StreamableHTTPClientTransport as TransportV2 } from '@modelcontextprotocol/client'
import { Client as ClientV1 } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport as TransportV1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { Running } from '../support/cli.ts'

const typescript =
  (Client, Transport, options = {}) =>
  async ({ url, key, calls }) => {
    const client = new Client({ name: 'interop', version: '1.0.0' }, options)
    await client.connect(new Transport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${key}` } } }))
    try {
      const tools = (await client.listTools()).tools.map(({ name }) => name)
      const answers = []
      for (const call of calls) {
        answers.push(
          await client.callTool(call).then(
            (result) => ({ result }),
            (error) => ({ error }),
          ),
        )
      }
      return { tools, answers, revision: client.getNegotiatedProtocolVersion?.() }
    } finally {
      await client.close()
    }
  }

async function python(job) {
  if (!process.env.MCP_PYTHON) throw new Error('Set MCP_PYTHON to a Python interpreter that has the mcp package.')
  const running = new Running([process.env.MCP_PYTHON, fileURLToPath(new URL('python-client.py', import.meta.url))])
  running.child.stdin?.end(JSON.stringify(job))
  const { code, stdout, stderr } = await running.exited
  if (code !== 0) throw new Error(`The Python client exited ${code}:\n${stderr}`)
  return JSON.parse(stdout)
}

export const CLIENTS = {
  'TypeScript v1': typescript(ClientV1, TransportV1),
  'TypeScript v2': typescript(ClientV2, TransportV2),
  'TypeScript v2, negotiating': typescript(ClientV2, TransportV2, { versionNegotiation: { mode: 'auto' } }),
  Python: python,
}
