// A stdio server on the official SDK, which serves whichever era its first message speaks.
import { McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'

serveStdio(({ era }) => {
  const server = new McpServer({ name: 'both-eras', version: '1.0.0' })
  const answer = () => ({ content: [{ type: 'text', text: era }] })
  server.registerTool('era', {}, answer)
  server.registerTool('grow', {}, () => {
    server.registerTool('grown', {}, answer)
    return answer()
  })
  return server
})
