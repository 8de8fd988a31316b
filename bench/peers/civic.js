// @civic/passthrough-mcp-server, with an allowlist as an in-process hook.
import { AbstractHook, createHttpPassthroughProxy } from '@civic/passthrough-mcp-server'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import { ALLOWED_TOOLS } from '../mock/payloads.js'

const { port, url, relay } = JSON.parse(process.argv[2])
const allowed = new Set(ALLOWED_TOOLS)

class Allowlist extends AbstractHook {
  get name() {
    return 'allowlist'
  }

  async processCallToolRequest(request) {
    if (!allowed.has(request.params.name)) throw new Error('This tool is not allowed')
    return { resultType: 'continue', request }
  }

  async processListToolsResult(response) {
    const tools = response.tools.filter(({ name }) => allowed.has(name))
    return { resultType: 'continue', response: { ...response, tools } }
  }
}

// It prints debug lines for every request, and has no setting that stops them.
console.log = () => {}

const proxy = await createHttpPassthroughProxy({
  autoStart: false,
  target: { transportType: 'httpStream', url: new URL(url).origin },
  hooks: [new Allowlist()],
  transportFactory: (options) => new StreamableHTTPServerTransport({ ...options, enableJsonResponse: !relay }),
})
// Its own `start` would listen on every interface.
proxy.httpServer.listen(port, '127.0.0.1')
