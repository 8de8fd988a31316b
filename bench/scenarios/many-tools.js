// Listing and searching on the one URL.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json as readJson } from 'node:stream/consumers'
import { request } from 'undici'
import { bearer, MCP_HEADERS, openSession, sendForJson } from '../client.js'
import { absolute, median } from '../rows.js'
import { Sablegw } from '../systems/sablegw.js'

const [SERVERS, TOOLS, KEYS] = [50, 200, 1000]
const VERBS = 'create list get update delete search move export archive share'.split(' ')
const NOUNS =
  'issue file message event invoice user record page chart task order alert image branch table note label report ticket folder'.split(
    ' ',
  )

/** About 700 bytes, in words that many other tools have too, which is the hard case for a search. */
function generatedTool(server, number) {
  const [verb, noun] = [VERBS[number % VERBS.length], NOUNS[Math.floor(number / VERBS.length)]]
  const parameter = (other) => [
    `${other}_id`,
    { type: 'string', description: `The ${other} that the ${noun} belongs to, as ${verb}_${other} gives it` },
  ]
  const others = [1, 2, 3, 4].map((step) => NOUNS[(server + number * step) % NOUNS.length])
  return {
    name: `${verb}_${noun}`,
    description: `Use this to ${verb} a ${noun} in workspace ${server}. It needs access to the ${others.join(', the ')}, and returns the ${noun} with its owner, status and history.`,
    inputSchema: { type: 'object', properties: Object.fromEntries(others.map(parameter)) },
  }
}

/** Runs `measure` on a gateway that has a server for each list of tools. */
async function withServers(settings, toolsByServer, measure) {
  const upstream = createServer(async (incoming, response) => {
    const { id, method } = incoming.method === 'POST' ? await readJson(incoming) : {}
    const opening = { protocolVersion: '2025-11-25', capabilities: { tools: {} } }
    const result = method === 'initialize' ? opening : { tools: toolsByServer[incoming.url.slice(1)] }
    if (id === undefined) response.writeHead(method ? 202 : 405).end()
    else response.setHeader('content-type', 'application/json').end(JSON.stringify({ jsonrpc: '2.0', id, result }))
  })
  await once(upstream.listen(0, '127.0.0.1'), 'listening')
  try {
    const gateway = new Sablegw(settings)
    gateway.key = await gateway.createKey('searcher')
    await gateway.serve()
    for (const name of Object.keys(toolsByServer)) {
      const url = `http://127.0.0.1:${upstream.address().port}/${name}`
      await gateway.admin('POST', '/v1/mcp-servers', { name, url, allow_private: true })
    }
    return await measure(gateway)
  } finally {
    upstream.close().closeAllConnections()
  }
}

async function search({ server, key }, query) {
  const json = {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'sable_search_tools', arguments: { query } },
  }
  const { result } = await sendForJson(`${server.origin}/v1/mcp/search`, {
    headers: { ...MCP_HEADERS, ...bearer(key) },
    json,
  })
  return result.structuredContent.tools.map(({ name }) => name)
}

async function timed(work) {
  const started = performance.now()
  await work()
  return performance.now() - started
}

const p99 = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length * 0.99)]

/** Every key has a budget of its own, so that no two share their terms. Each opens a session and lists once. */
export function manyTools(settings) {
  const tools = (server) => Array.from({ length: TOOLS }, (_, number) => generatedTool(server, number))
  const servers = Object.fromEntries(Array.from({ length: SERVERS }, (_, server) => [`s${server}`, tools(server)]))
  return withServers(settings, servers, async (gateway) => {
    const url = `${gateway.server.origin}/v1/mcp`
    const json = { jsonrpc: '2.0', id: 1, method: 'tools/list' }
    const whole = await sendForJson(url, { headers: await openSession(url, bearer(gateway.key)), json })
    assert.equal(whole.result.tools.length, SERVERS * TOOLS + 2)
    const size = Buffer.byteLength(JSON.stringify(whole))
    const listings = []
    for (let number = 0; number < KEYS; number++) {
      const { key } = await gateway.admin('POST', '/v1/keys', {
        name: `key-${number}`,
        budget_micro_usd: 1000 + number,
      })
      const list = async () => {
        const { body } = await request(url, {
          method: 'POST',
          headers: await openSession(url, bearer(key)),
          body: JSON.stringify(json),
        })
        let bytes = 0
        for await (const chunk of body) bytes += chunk.length
        assert.equal(bytes, size)
      }
      listings.push(await timed(list))
    }

    const indexing = await timed(() => search(gateway, 'index'))
    const searches = []
    for (const noun of NOUNS) {
      for (const verb of VERBS) {
        const query = `I want to ${verb} the ${noun} of a project, with its status and owner`
        searches.push(await timed(async () => assert.equal((await search(gateway, query)).length, 5)))
      }
    }
    const row = (label, times, limit, more = '') =>
      absolute(
        label,
        'ms',
        { sablegw: median(times) },
        { atMost: [limit], note: `p99 ${p99(times).toFixed(1)}${more}` },
      )
    return [
      row("A new key's handshake and listing of 10,000 tools", listings, 100, `; ${(size / 1e6).toFixed(1)} MB`),
      row('A search among 10,000 tools', searches, 10, `; the first, which indexes, ${Math.round(indexing)}`),
      absolute('Peak memory with 1,000 such keys', 'MB', { sablegw: gateway.server.peakMemory() }, { atMost: [400] }),
    ]
  })
}

/**
 * The share of each query's wanted tools that is among the first five found. The tools and the labelled queries are the
 * MCPProxy project's (MIT licence), and are not in this repository: SEARCH_DATA names a copy of
 * specs/065-evaluation-foundation/datasets from github.com/smart-mcp-proxy/mcpproxy-go.
 */
export function recall(settings) {
  const folder = process.env.SEARCH_DATA
  assert(
    folder,
    'Set SEARCH_DATA to the folder with corpus_v1.tools.json and retrieval_golden_v1.json; see docs/one-url.md.',
  )
  const read = (name) => JSON.parse(readFileSync(join(folder, name), 'utf8'))
  const servers = {}
  for (const { server, tool, description } of read('corpus_v1.tools.json').tools) {
    servers[server] = [...(servers[server] ?? []), { name: tool, description, inputSchema: { type: 'object' } }]
  }
  return withServers(settings, servers, async (gateway) => {
    const { queries } = read('retrieval_golden_v1.json')
    let sum = 0
    for (const { query, labels } of queries) {
      const found = await search(gateway, query)
      const wanted = labels.filter(({ relevance }) => relevance > 0).map(({ tool_id }) => tool_id.replace(':', '__'))
      sum += wanted.filter((name) => found.includes(name)).length / wanted.length
    }
    const note = `${queries.length} queries labelled by the MCPProxy project`
    return [absolute('Recall in the first five', '', { sablegw: sum / queries.length }, { atLeast: [0.78], note })]
  })
}
