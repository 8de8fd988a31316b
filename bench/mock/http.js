// The mock upstream over HTTP: `node http.js PORT SCALE`. The name of a tool says how it is answered.
import { randomUUID } from 'node:crypto'
import { createServer } from 'node:http'
import { answerer } from './answers.js'
import { progressEvents, rowsJson } from './payloads.js'

const [port, scale] = process.argv.slice(2).map(Number)
const answer = answerer(scale)
const rows = Buffer.from(rowsJson(scale))
const SSE = { 'content-type': 'text/event-stream' }
const listeners = new Set()
const seen = []

const event = (json) => `event: message\ndata: ${json}\n\n`
const notice = (name, params) => event(`{"jsonrpc":"2.0","method":"notifications/${name}","params":${params}}`)

const BEHAVIOURS = {
  sse: (res, pieces) => res.writeHead(200, SSE).end(event(pieces.join(''))),
  progress: sendProgress,
  slow: (res, pieces) => setTimeout(sendJson, 200, res, pieces),
  reset: (res) => res.socket.resetAndDestroy(),
  html: (res) => res.writeHead(502, { 'content-type': 'text/html' }).end('<h1>Bad gateway</h1>'),
  garbage: (res) => sendJson(res, ['{"jsonrpc":"2.0","resu']),
  cut: (res) => res.writeHead(200, SSE).write('event: message\ndata: {"jsonrpc"', () => res.destroy()),
}

const ROUTES = {
  'POST /mcp': (req, res) => {
    const chunks = []
    req.on('data', (chunk) => chunks.push(chunk))
    req.on('end', () => respond(read(Buffer.concat(chunks)), res))
  },
  'GET /mcp': (_req, res) => {
    res.writeHead(200, SSE).write(notice('message', '{"level":"info","data":"opened"}'))
    listeners.add(res.on('close', () => listeners.delete(res)))
  },
  'DELETE /mcp': (_req, res) => res.end(),
  'POST /broadcast': (_req, res) => {
    for (const listener of listeners) listener.write(notice('message', '{"level":"info","data":"broadcast"}'))
    res.end()
  },
  'GET /seen': (_req, res) => res.end(JSON.stringify(seen)),
}

/** Large arguments are compared with what was sent, which is stricter and cheaper than parsing them. */
function read(body) {
  const start = body.length > rows.length ? body.indexOf('"rows":') + '"rows":'.length : 0
  const end = start + rows.length
  const intact = start > 0 && rows.equals(body.subarray(start, end))
  return JSON.parse(intact ? `${body.subarray(0, start)}"intact"${body.subarray(end)}` : body)
}

function respond(request, res) {
  const { id, method, params } = request
  if (id === undefined) return res.writeHead(202).end()
  if (method === 'initialize') res.setHeader('mcp-session-id', randomUUID())
  if (params?.name === 'arguments' && params.arguments.rows !== 'intact') return res.writeHead(500).end()
  if (method === 'tools/call') seen.push(params.arguments.n)
  const send = BEHAVIOURS[params?.name] ?? sendJson
  send(res, answer(request), params)
}

function sendJson(res, pieces) {
  const length = pieces.reduce((sum, piece) => sum + Buffer.byteLength(piece), 0)
  res.writeHead(200, { 'content-type': 'application/json', 'content-length': length })
  for (const piece of pieces.slice(0, -1)) res.write(piece)
  res.end(pieces.at(-1))
}

function sendProgress(res, pieces, params) {
  const token = JSON.stringify(params._meta?.progressToken ?? 0)
  const total = progressEvents(scale)
  let batch = ''
  res.writeHead(200, SSE)
  for (let progress = 1; progress <= total; progress++) {
    batch += notice('progress', `{"progressToken":${token},"progress":${progress},"total":${total}}`)
    // Ten events to a chunk: at one each the mock, not the gateway, would set the pace.
    if (progress % 10 > 0) continue
    res.write(batch)
    batch = ''
  }
  res.end(event(pieces.join('')))
}

createServer({ keepAliveTimeout: 600_000 }, (req, res) => {
  const route = ROUTES[`${req.method} ${req.url}`]
  if (route) route(req, res)
  else res.writeHead(404).end()
}).listen({ port, host: '127.0.0.1', backlog: 4096 })
