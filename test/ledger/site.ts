import { join } from 'node:path'
import { afterEach, beforeEach, expect, test, vi } from 'vitest'
import { exportReceipts } from '../../src/admin/ledger/export.ts'
import type { Admin } from '../../src/admin/operation.ts'
import { COMMANDS } from '../../src/cli/commands.ts'
import { parseWords } from '../../src/cli/frame/parse.ts'
import { openSqlite } from '../../src/store/db/sqlite/driver.ts'
import { locateHome } from '../../src/store/home.ts'
import { openStore } from '../../src/store/open.ts'
import type { Store } from '../../src/store/store.ts'
import { verify } from '../receipts/signed-records.ts'
import { type RunOptions, TempHome } from '../support/cli.ts'
import { engineEnv, ON_POSTGRES } from '../support/home.ts'
import { collect, RpcCaller } from '../support/rpc.ts'
import { startUpstream } from '../support/upstream.ts'

const homeAt = (folder: string) => locateHome(folder, engineEnv(folder))

// Commands that run in this process would print their advice among the test results.
vi.mock('../../src/cli/terminal/output.ts', async (original) => ({ ...(await original()), note: () => {} }))

/** For what concerns SQLite's own files. */
export const sqliteTest = test.skipIf(ON_POSTGRES)

export const TOKEN = 'a-credential-for-the-upstream'

/** A home with a mock upstream as the server `demo`, driven by command lines. */
export class Site {
  home: TempHome
  upstream: Awaited<ReturnType<typeof startUpstream>>

  async start() {
    this.home = new TempHome({ env: { TOKEN } })
    this.upstream = await startUpstream()
    vi.stubEnv('TOKEN', TOKEN)
    await this.do(`servers add demo ${this.upstream.url} --allow-private --tools echo,add --auth-header-env TOKEN`)
    return this
  }

  async stop() {
    vi.useRealTimers()
    vi.unstubAllEnvs()
    this.upstream.stop()
    await this.home.remove()
  }

  run = (line: string, options?: RunOptions) => this.home.run(line.split(' '), options)
  ok = (line: string, options?: RunOptions) => this.home.ok(line.split(' '), options)
  json = (line: string, options?: RunOptions) => this.home.json(line.split(' '), options)
  key = async (line: string): Promise<string> => (await this.do(`keys create ${line}`)).key
  caller = ({ url }: { url: string }, key: string) => new RpcCaller(`${url}/v1/mcp/servers/demo`, key)
  inHome = (name: string) => join(this.home.path, name)
  inFolder = (name: string) => join(this.home.folder, name)

  /**
   * What a command gives under `--json`, whatever its exit code. `./` is the folder that commands run in. It runs in
   * this process, which is ten times cheaper, unless another build is under test.
   */
  async do(line: string) {
    if (process.env.SABLEGW_COMMAND) {
      const { stdout, stderr } = await this.run(`${line} --json`)
      if (!stdout) throw new Error(stderr)
      return JSON.parse(stdout)
    }
    const words = line.split(' ').map((word) => (word.startsWith('./') ? this.inFolder(word) : word))
    let target = COMMANDS
    while (typeof target !== 'function') target = target[words.shift()][1]
    const command = await target()
    const home = homeAt(this.home.path)
    let opened: Admin | undefined
    let shown: unknown
    const admin = async () => (opened ??= { store: await openStore(home), actor: 'cli:test', isLocal: true })
    const show = (result) => {
      shown = result
    }
    await command
      .run({ ...parseWords(command, words), json: true, home, admin, show })
      .finally(() => opened?.store.close())
    return JSON.parse(JSON.stringify(shown))
  }

  async withStore<T>(work: (store: Store) => Promise<T>) {
    const store = await openStore(homeAt(this.home.path))
    return work(store).finally(() => store.close())
  }

  /** Every record of a kind, from an export that must verify as the whole ledger. */
  async verified(kind = 'mcp_call') {
    const { verdict, records } = await this.withStore((store) => exported(store))
    expect(verdict, verdict.message).toMatchObject({ outcome: 'intact', completeness: 'complete' })
    return records.filter((record) => record.kind === kind)
  }

  /** Changes the store behind the program's back. */
  sql = (statement: string) => this.withStore((store) => store.db.write((tx) => tx.connection.all(statement)))
}

export async function exported(store: Store, filter = {}) {
  const text = (await collect((await exportReceipts(store, filter)).chunks)).join('')
  const verdict = await verify(text, { trusted: await store.signers.publicKeys(), chunkSize: 65_536 })
  const lines = jsonLines(text)
  return { text, verdict, header: lines[0], records: lines.filter(({ kind }) => kind !== 'export') }
}

/** Another program's change to a SQLite file. */
export function editFile(file: string, statement: string) {
  const sqlite = openSqlite(file)
  sqlite.exec(statement)
  sqlite.close()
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
