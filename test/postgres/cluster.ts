import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { freePort, Running, TempHome } from '../support/cli.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startUpstream } from '../support/upstream.ts'
import { until } from '../support/wait.ts'
import { startDatabase } from './database.js'

/** One `serve` with a home of its own, as on a machine of its own. */
class Node {
  readonly home: TempHome
  readonly port: number
  running: Awaited<ReturnType<TempHome['serve']>>

  constructor(env: NodeJS.ProcessEnv, port: number) {
    this.home = new TempHome({ env })
    this.port = port
  }

  async start() {
    this.running = await this.home.serve(['--port', `${this.port}`])
  }

  caller = (key: string, server = 'demo') => new RpcCaller(`${this.running.url}/v1/mcp/servers/${server}`, key)
}

/** Three nodes on a durable PostgreSQL, behind nginx as the docs set it up, with a mock upstream as the server `demo`. */
export async function startCluster() {
  const [database, upstream] = [await startDatabase(), await startUpstream()]
  const shared = { SABLE_DATABASE_URL: database.url, SABLE_MASTER_KEY_FILE: join(database.folder, 'master.key') }
  const operator = new TempHome({ env: { ...shared, SABLE_NODE_ID: 'operator' } })
  const json = (line: string) => operator.json(line.split(' '))
  await json(`servers add demo ${upstream.url} --allow-private --tools echo,add --approve add`)
  const nodes: Node[] = []
  for (const name of ['a', 'b', 'c']) nodes.push(new Node({ ...shared, SABLE_NODE_ID: name }, await freePort()))
  await Promise.all(nodes.map((node) => node.start()))
  const nginx = await startNginx(operator.folder, nodes)

  async function stop() {
    await nginx.stop()
    upstream.stop()
    await Promise.all([operator, ...nodes.map(({ home }) => home)].map((home) => home.remove()))
    database.remove()
  }
  return { database, upstream, operator, json, nodes, url: nginx.url, stop }
}

async function startNginx(folder: string, nodes: Node[]) {
  const [file, port] = [join(folder, 'nginx.conf'), await freePort()]
  const example = readFileSync(new URL('../../examples/cluster/nginx.conf', import.meta.url), 'utf8')
    .replace(/10\.0\.0\.(\d):8787/g, (_, number) => `127.0.0.1:${nodes[number - 1].port}`)
    .replace('listen 8080', `listen 127.0.0.1:${port}`)
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${file}.d;`)
  writeFileSync(
    file,
    `daemon off; master_process off; pid ${file}.pid; events {}
    http { access_log off; keepalive_requests 1000000; ${temporary.join(' ')}\n${example} }`,
  )
  const running = new Running(['nginx', '-e', 'stderr', '-c', file], { env: { PATH: `${process.env.PATH}:/usr/sbin` } })
  const url = `http://127.0.0.1:${port}`
  await until(() => fetch(`${url}/healthz`))
  return Object.assign(running, { url })
}
