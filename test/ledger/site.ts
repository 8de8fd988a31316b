import { join } from 'node:path'
import { afterEach, beforeEach } from 'vitest'
import { openSqlite } from '../../src/store/db/sqlite.ts'
import { type RunOptions, TempHome } from '../support/cli.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startUpstream } from '../support/upstream.ts'

export const TOKEN = 'a-credential-for-the-upstream'

/** A home with a mock upstream as the server `demo`, driven by command lines. */
export class Site {
  home: TempHome
  upstream: Awaited<ReturnType<typeof startUpstream>>

  async start() {
    this.home = new TempHome({ env: { TOKEN } })
    this.upstream = await startUpstream()
    await this.ok(`servers add demo ${this.upstream.url} --allow-private --tools echo,add --auth-header-env TOKEN`)
    return this
  }

  async stop() {
    this.upstream.stop()
    await this.home.remove()
  }

  run = (line: string, options?: RunOptions) => this.home.run(line.split(' '), options)
  ok = (line: string, options?: RunOptions) => this.home.ok(line.split(' '), options)
  json = (line: string, options?: RunOptions) => this.home.json(line.split(' '), options)
  key = async (line: string): Promise<string> => (await this.json(`keys create ${line}`)).key
  caller = ({ url }: { url: string }, key: string) => new RpcCaller(`${url}/v1/mcp/servers/demo`, key)
  inHome = (name: string) => join(this.home.path, name)
  inFolder = (name: string) => join(this.home.folder, name)

  /** Every record of a kind, from an export that must verify as the whole chain. */
  async verified(kind = 'mcp_call') {
    const { stdout } = await this.ok('receipts export')
    await this.ok('receipts verify - --complete', { input: stdout })
    return jsonLines(stdout).filter((record) => record.kind === kind)
  }

  /** Another program's connection to a database file. */
  sql(statement: string, file = this.inHome('sablegw.db')) {
    const sqlite = openSqlite(file)
    sqlite.exec(statement)
    sqlite.close()
  }
}

export function siteForEachTest() {
  const site = new Site()
  beforeEach(() => site.start().then(() => {}))
  afterEach(() => site.stop())
  return site
}

export const jsonLines = (text: string) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line))

export async function creditOf({ url }: { url: string }, key: string): Promise<number> {
  const response = await fetch(`${url}/v1/credit`, { headers: { authorization: `Bearer ${key}` } })
  return (await response.json()).remaining_micro_usd
}
