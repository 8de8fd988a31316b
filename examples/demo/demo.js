// `npm run demo`: one governed call, one refusal and a verified ledger, in a home that is thrown away afterwards.
import assert from 'node:assert/strict'
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'

const SABLEGW = fileURLToPath(new URL('../../dist/sablegw.cjs', import.meta.url))
const EVERYTHING = fileURLToPath(new URL('everything.js', import.meta.url))
const cwd = mkdtempSync(join(tmpdir(), 'sablegw-demo-'))
const env = { SABLE_HOME: join(cwd, 'home'), TOKEN: 'a-credential-the-agent-never-sees' }
const servers = []

try {
  const upstream = await startServer([EVERYTHING])
  sablegw(`servers add demo ${upstream} --allow-private --tools echo,get-sum --auth-header-env TOKEN`)
  const [key] = sablegw('keys create agent --budget 5').match(/sk-sable_[\w-]+/)
  console.log('\n$ sablegw serve --port 0')
  const gateway = await startServer([SABLEGW, 'serve', '--port', '0'])
  console.log(`listening on ${gateway}`)
  await actAsAgent(`${gateway}/v1/mcp/servers/demo`, key)
  sablegw('receipts export -o receipts.jsonl')
  sablegw('receipts verify receipts.jsonl')
} finally {
  await Promise.all(servers.map((stop) => stop()))
  rmSync(cwd, { recursive: true })
}

/** The agent is the official SDK client, which knows only a URL and a key. */
async function actAsAgent(url, key) {
  const client = new Client({ name: 'demo-agent', version: '1.0.0' })
  const requestInit = { headers: { authorization: `Bearer ${key}` } }
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }))

  const { tools } = await client.listTools()
  console.log(`\nThe agent lists the tools and sees: ${tools.map(({ name }) => name).join(', ')}`)

  const { content, _meta } = await client.callTool({ name: 'get-sum', arguments: { a: 2, b: 3 } })
  console.log(`\nIt calls get-sum: ${content[0].text}\nThe answer carries this receipt:`)
  console.dir(_meta.sable_receipt, { depth: null })

  const refusal = await client.callTool({ name: 'get-env', arguments: {} }).catch((error) => error)
  assert.equal(refusal.data?.code, 'policy_denied')
  console.log(`\nIt calls get-env, and is refused: ${refusal.message}`)
  await client.close()
}

function sablegw(line) {
  console.log(`\n$ sablegw ${line}`)
  const printed = execFileSync(process.execPath, [SABLEGW, ...line.split(' ')], { cwd, env, encoding: 'utf8' })
  process.stdout.write(printed)
  return printed
}

/** Starts a Node program, and resolves to the first loopback URL that it prints. */
function startServer(args) {
  const child = spawn(process.execPath, args, { cwd, env, stdio: ['ignore', 'ignore', 'pipe'] })
  const exited = once(child, 'close')
  servers.push(() => {
    child.kill()
    return exited
  })
  return new Promise((resolve, reject) => {
    let printed = ''
    child.stderr.on('data', (chunk) => {
      printed += chunk
      const url = printed.match(/http:\/\/127\.0\.0\.1:\d+(\/mcp)?/)
      if (url) resolve(url[0])
    })
    exited.then(() => reject(new Error(printed)))
  })
}
