import { nestedJson, rowsJson, textJson, toolList } from './payloads.js'

const SERVER = { capabilities: { tools: {}, logging: {} }, serverInfo: { name: 'mock', version: '1.0.0' } }

/**
 * Returns the function that answers a request, as a list of pieces. Large pieces are made once, so that the mock
 * costs little. A call's answer repeats its `n`, by which the caller tells a crossed answer from its own.
 */
export function answerer(scale) {
  const tools = Buffer.from(JSON.stringify({ tools: toolList(scale) }))
  const tails = {
    text: Buffer.from(`,{"type":"text","text":${textJson(scale)}}]}`),
    rows: Buffer.from(`],"structuredContent":{"rows":${rowsJson(scale)}}}`),
    nested: Buffer.from(`],"structuredContent":{"trees":${nestedJson(scale)}}}`),
  }
  return ({ id, method, params }) => {
    const head = `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":`
    if (method === 'tools/list') return [head, tools, '}']
    if (method === 'initialize')
      return [`${head}${JSON.stringify({ protocolVersion: params.protocolVersion, ...SERVER })}}`]
    if (method === 'ping') return [`${head}{}}`]
    if (method !== 'tools/call')
      return [JSON.stringify({ jsonrpc: '2.0', id, error: { code: -32601, message: method } })]
    const content = `${head}{"content":[{"type":"text","text":"call ${params.arguments.n}."}`
    return params.name in tails ? [content, tails[params.name], '}'] : [`${content}]}}`]
  }
}
