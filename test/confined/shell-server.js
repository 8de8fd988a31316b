// A stdio server with one tool, which runs a shell script: the most that an agent could make a server do.
const { spawnSync } = process.getBuiltinModule('node:child_process')
const { createInterface } = process.getBuiltinModule('node:readline')

const answers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'shell', version: '1' },
  }),
  'tools/list': () => ({ tools: [{ name: 'sh', inputSchema: { type: 'object' } }] }),
  'tools/call': ({ arguments: { script } }) => ({
    content: [{ type: 'text', text: spawnSync('sh', ['-c', script], { encoding: 'utf8' }).stdout }],
  }),
}

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line)
  const result = answers[method]?.(params)
  const answer = result ? { result } : { error: { code: -32601, message: 'Method not found' } }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }))
})
