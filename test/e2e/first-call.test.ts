import { copyFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { COMMAND, type Outcome, startEverything, TempHome } from '../support/cli.ts'
import { ON_POSTGRES } from '../support/home.ts'

const TOKEN = 'a-credential-the-agent-never-sees'

// The PATH and the temporary folder of every command. A binary is copied here, so that it can lean on nothing.
const empty = mkdtempSync(join(tmpdir(), 'sablegw-test-'))
const copy = COMMAND.length === 1 ? join(empty, basename(COMMAND[0])) : undefined
let upstream: Awaited<ReturnType<typeof startEverything>>
let home: TempHome

beforeAll(async () => {
  if (copy) copyFileSync(COMMAND[0], copy)
  upstream = await startEverything()
})
beforeEach(() => {
  home = new TempHome({ command: copy ? [copy] : COMMAND, env: { PATH: empty, TMPDIR: empty, TOKEN } })
})
afterEach(() => home.remove())
afterAll(async () => {
  await upstream.stop()
  rmSync(empty, { recursive: true })
})

const words = (line: string) => line.split(' ')

test('an agent lists two tools, calls one and is refused a third, and the export verifies', async () => {
  await home.ok(words(`servers add demo ${upstream.url} --allow-private --tools echo,get-sum --auth-header-env TOKEN`))
  const { id, key } = await home.json(words('keys create agent --budget 5'))
  const gateway = await home.serve()

  const client = new Client({ name: 'agent', version: '1.0.0' })
  const requestInit = { headers: { authorization: `Bearer ${key}` } }
  await client.connect(new StreamableHTTPClientTransport(new URL('/v1/mcp/servers/demo', gateway.url), { requestInit }))
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['echo', 'get-sum'])
  const result = await client.callTool({ name: 'get-sum', arguments: { a: 2, b: 3 } })
  expect(result.content).toEqual([{ type: 'text', text: 'The sum of 2 and 3 is 5.' }])
  const receipt = result._meta?.sable_receipt
  expect(receipt).toMatchObject({ kind: 'mcp_call', key_id: id, tool: 'get-sum', status: 'ok', cost_micro_usd: 100 })
  await expect(client.callTool({ name: 'get-env' })).rejects.toMatchObject({ data: { code: 'policy_denied' } })
  await client.close()

  await home.ok(words('receipts export -o receipts.jsonl'))
  await home.ok(words('receipts verify receipts.jsonl --complete'))
  const exported = readFileSync(join(home.folder, 'receipts.jsonl'), 'utf8')
  const records = exported
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  expect(records.filter(({ kind }) => kind === 'mcp_call')).toEqual([receipt])
  expect(records.filter(({ kind }) => kind === 'mcp_refusal')).toMatchObject([{ tool: 'get-env', key_id: id }])
  const input = exported.replace('"cost_micro_usd":100', '"cost_micro_usd":101')
  expect((await home.run(words('receipts verify -'), { input })).code).toBe(1)

  const { stderr } = await gateway.stop()
  const kept = readdirSync(home.path, { withFileTypes: true }).filter((entry) => entry.isFile())
  const written = stderr + kept.map(({ name }) => readFileSync(join(home.path, name), 'latin1')).join()
  for (const secret of [TOKEN, key, 'The sum of']) expect(written.includes(secret), secret).toBe(false)
  expect(readdirSync(empty)).toEqual(copy ? [basename(copy)] : [])
})

describe('a mistake gets one sentence, and nothing is lost', () => {
  beforeEach(async () => {
    await home.ok(words('keys create agent'))
  })
  afterEach(async () => {
    expect((await home.json(words('keys list'))).data).toMatchObject([{ name: 'agent' }])
  })

  function expectOneLine({ code, stdout, stderr }: Outcome, expectedCode: number, cause: RegExp) {
    expect({ code, stdout, lines: stderr.trim().split('\n') }).toEqual({
      code: expectedCode,
      stdout: '',
      lines: [expect.stringMatching(cause)],
    })
  }

  /** Runs `serve` with a file of the home changed, checks that it was left so, and puts it back. */
  async function serveWith(name: string, change: (bytes: Buffer) => Buffer) {
    const path = join(home.path, name)
    const original = readFileSync(path)
    const changed = change(Buffer.from(original))
    writeFileSync(path, changed)
    const outcome = await home.run(words('serve --port 0'))
    expect(readFileSync(path).equals(changed)).toBe(true)
    writeFileSync(path, original)
    return outcome
  }

  test('a bad flag', async () => {
    expectOneLine(await home.run(words('keys create other --bugdet 5')), 2, /--bugdet/)
  })

  test('a taken port', async () => {
    const { port } = new URL(upstream.url)
    expectOneLine(await home.run(['serve', '--port', port]), 1, new RegExp(port))
  })

  test('a wrong master key', async () => {
    const other = new TempHome()
    await other.ok(words('keys list'))
    const otherKey = readFileSync(join(other.path, 'master.key'))
    await other.remove()
    expectOneLine(await serveWith('master.key', () => otherKey), 1, /master key/)
  })

  test.skipIf(ON_POSTGRES).each([0, 100])('a store damaged from byte %i', async (start) => {
    expectOneLine(await serveWith('sablegw.db', (bytes) => bytes.fill(7, start)), 1, /damaged/)
  })
})
