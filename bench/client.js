import { request } from 'undici'

const VERSION = '2025-11-25'

export const MCP_HEADERS = {
  'content-type': 'application/json',
  accept: 'application/json, text/event-stream',
  'mcp-protocol-version': VERSION,
}

export const bearer = (key) => ({ authorization: `Bearer ${key}` })

/** Sends a request that must succeed. */
export async function send(url, { method = 'POST', headers, json }) {
  const body = json && JSON.stringify(json)
  const response = await request(url, { method, body, headers: { 'content-type': 'application/json', ...headers } })
  const text = await response.body.text()
  if (response.statusCode >= 300) throw new Error(`${method} ${url} answered ${response.statusCode}: ${text}`)
  return { headers: response.headers, text }
}

export const sendForJson = async (url, options) => JSON.parse((await send(url, options)).text)

/** Shakes hands as an MCP client does, and gives the headers of every later request. */
export async function openSession(url, credentials) {
  const params = { protocolVersion: VERSION, capabilities: {}, clientInfo: { name: 'bench', version: '1.0.0' } }
  const headers = { ...MCP_HEADERS, ...credentials }
  const answer = await send(url, { headers, json: { jsonrpc: '2.0', id: 0, method: 'initialize', params } })
  if (!answer.text.includes('"serverInfo"')) throw new Error(`${url} refused the handshake: ${answer.text}`)
  if (answer.headers['mcp-session-id']) headers['mcp-session-id'] = answer.headers['mcp-session-id']
  await send(url, { headers, json: { jsonrpc: '2.0', method: 'notifications/initialized' } })
  return headers
}
