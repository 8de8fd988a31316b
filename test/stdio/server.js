// A stdio server of the handshake era that misbehaves on request. It reads raw lines, so tests see what it was sent.
import { spawn } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'
import { createInterface } from 'node:readline'

const heard = []
const held = []
const replies = new Map()
const write = (text, encoding) => process.stdout.write(text, encoding)
const say = (members) => write(`${JSON.stringify({ jsonrpc: '2.0', ...members })}\n`)
const text = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] })
const STUBBORN = 'process.on("SIGTERM", () => {}); console.log(); setTimeout(() => {}, 60000)'

const tools = {
  state: () => ({ pid: process.pid, heard, env: process.env, argv: process.argv.slice(2) }),
  raw: ({ before = '', line, encoding }, { id }) => void write(`${before}${line.replace('ID', id)}\n`, encoding),
  big: ({ bytes, idLast }, { id }) => {
    const result = text('x'.repeat(bytes))
    write(`${JSON.stringify(idLast ? { result, jsonrpc: '2.0', id } : { jsonrpc: '2.0', id, result })}\n`)
  },
  hold: ({ name }, { id, params }) => {
    const progressToken = params._meta?.progressToken
    if (progressToken) say({ method: 'notifications/progress', params: { progressToken, progress: 1, message: name } })
    held.push(() => say({ id, result: text(name) }))
  },
  release: () =>
    held
      .splice(0)
      .reverse()
      .map((answer) => answer()).length,
  ask: ({ method }) => {
    say({ id: 'outgoing', method, params: { message: 'Sure?', requestedSchema: { type: 'object', properties: {} } } })
    return new Promise((resolve) => replies.set('outgoing', resolve))
  },
  announce: ({ method, params }) => say({ method, params }),
  startTask: (_, { id, params }) => {
    const related = { 'io.modelcontextprotocol/related-task': { taskId: 'task-1' } }
    say({ id, result: { task: { taskId: 'task-1', status: 'working', ttl: 60_000 } } })
    held.push(() => {
      say({ method: 'notifications/progress', params: { progressToken: params._meta.progressToken, progress: 1 } })
      say({ id: 'of-task', method: 'elicitation/create', params: { _meta: related } })
    })
  },
  crash: () => {
    console.error('crashed with private words and', process.env.API_TOKEN)
    process.exit(3)
  },
  // Neither the end of its input nor SIGTERM ends it after this.
  breed: async ({ detached }) => {
    process.on('SIGTERM', () => {})
    const child = spawn(process.execPath, ['-e', STUBBORN], { detached })
    await new Promise((resolve) => child.stdout.once('data', resolve))
    return [process.pid, child.pid]
  },
}

createInterface({ input: process.stdin }).on('line', async (line) => {
  heard.push(line)
  const message = JSON.parse(line)
  const { id, method, params } = message
  if (!method) return replies.get(id)?.(message)
  if (method === 'notifications/initialized' && process.env.ASK_AT_ONCE) {
    say({ method: 'notifications/message', params: { level: 'info', data: 'up' } })
    say({ id: 'early', method: 'elicitation/create', params: {} })
  }
  if (id === undefined) return
  if (method === 'server/discover' && process.env.ON_DISCOVER === 'exit') process.exit(1)
  if (method === 'server/discover' && process.env.ON_DISCOVER === 'silence') return
  if (method === 'initialize') {
    if (existsSync(process.env.HANG_IF ?? '')) return writeFileSync(process.env.HANG_IF, `${process.pid}`)
    const serverInfo = { name: 'scripted', version: '1.0.0' }
    return say({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } })
  }
  if (method === 'tools/list') {
    return say({ id, result: { tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: 'object' } })) } })
  }
  if (method.startsWith('resources/') || method === 'ping' || method === 'tasks/result') return say({ id, result: {} })
  if (method !== 'tools/call') return say({ id, error: { code: -32601, message: 'Method not found' } })
  const value = await tools[params.name](params.arguments ?? {}, message)
  if (value !== undefined) say({ id, result: text(value) })
})
