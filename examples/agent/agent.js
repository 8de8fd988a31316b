// An agent that knows nothing of sablegw but one variable. See docs/run.md for how to start it.
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'

const client = new Client({ name: 'example-agent', version: '1.0.0' })
await client.connect(new StreamableHTTPClientTransport(new URL(process.env.CONSTLE_MCP_EVERYTHING_URL)))

const { tools } = await client.listTools()
console.log(`Tools: ${tools.map(({ name }) => name).join(', ')}`)

const sum = await client.callTool({ name: 'get-sum', arguments: { a: 2, b: 3 } })
console.log(`${sum.content[0].text} (receipt ${sum._meta.sable_receipt.request_id})`)

// The server has this tool, but the Agentfile does not list it.
await client.callTool({ name: 'get-env', arguments: {} }).catch((error) => console.log(`Refused: ${error.message}`))

await client.close()
