import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js'
import { afterEach, beforeEach, expect, test } from 'vitest'
import { CLIENTS } from '../interop/clients.ts'
import { TempHome } from '../support/cli.ts'
import { RpcCaller } from '../support/rpc.ts'
import { allGone, BOTH_ERAS, FILESYSTEM, SCRIPTED } from './support.ts'

const API_TOKEN = 'a-token-for-the-child-alone'
let home: TempHome

beforeEach(() => {
  home = new TempHome()
})
afterEach(() => home.remove())

const ADD_LOCAL = 'servers add local --all-tools --env API_TOKEN --unconfined --'.split(' ')
const addLocal = (...args: string[]) => home.ok([...ADD_LOCAL, process.execPath, ...args], { env: { API_TOKEN } })

async function serve(...args: string[]) {
  await addLocal(...args)
  const { key } = await home.json(['keys', 'create', 'agent'])
  const gateway = await home.serve()
  const url = `${gateway.url}/v1/mcp/servers/local`
  return { gateway, url, key, agent: new RpcCaller(url, key) }
}

test('a call with no handshake is answered and signed, and neither credentials nor stderr get out', async () => {
  const { agent, gateway } = await serve(SCRIPTED)
  const { json, receipt } = await agent.call('state')
  expect([JSON.parse(json.result.content[0].text).env.API_TOKEN, receipt.status]).toEqual(['[sealed]', 'ok'])
  const crashed = await agent.call('crash')
  expect(crashed).toMatchObject({
    code: 'upstream_unreachable',
    receipt: { status: 'interrupted', cost_micro_usd: 100 },
  })
  expect((await agent.call('big', { bytes: 5 << 20 })).receipt.status).toBe('upstream_error')
  expect((await agent.call('state')).receipt.status).toBe('ok')
  const { stdout } = await home.ok(['servers', 'list', '--json'])
  expect(crashed.text + stdout + (await gateway.stop()).stderr).not.toContain('private words')
})

test.each([
  ['2025-11-25', SCRIPTED, 'state'],
  ['2026-07-28', BOTH_ERAS, 'era'],
])('a negotiating client finds that a server speaks %s', async (expected, script, name) => {
  const { url, key } = await serve(script)
  const { answers, revision } = await CLIENTS['TypeScript v2, negotiating']({ url, key, calls: [{ name }] })
  expect([revision, answers[0].result._meta.sable_receipt.status]).toEqual([expected, 'ok'])
})

test("an agent's roots do not widen the folders of the filesystem server", async () => {
  const shared = join(home.folder, 'shared')
  mkdirSync(shared)
  for (const folder of [shared, home.folder]) writeFileSync(join(folder, 'note'), 'words')
  const { url, key } = await serve(FILESYSTEM, shared)
  const client = new Client({ name: 'agent', version: '1' }, { capabilities: { roots: { listChanged: true } } })
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(home.folder).href }] }))
  await client.connect(
    new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${key}` } } }),
  )
  const read = (folder) => client.callTool({ name: 'read_text_file', arguments: { path: join(folder, 'note') } })
  await client.sendRootsListChanged()
  expect((await read(shared)).content[0].text).toBe('words')
  expect((await read(home.folder)).content[0].text).toContain('Access denied')
  await client.close()
})

test.each(['remove', 'SIGTERM', 'SIGKILL'])('no process is left after %s', async (how) => {
  const { agent, gateway } = await serve(SCRIPTED)
  await agent.initialize()
  const breed = async (detached) => JSON.parse((await agent.call('breed', { detached })).json.result.content[0].text)
  const pids = [...(await breed(false)), ...(await breed(true))]
  await (how === 'remove' ? home.ok(['servers', 'remove', 'local']) : gateway.stop(how))
  await allGone(pids)
})

test('servers test explains a failure to start, without the credential', async () => {
  const script = 'console.error("The token", process.env.API_TOKEN, "was refused"); process.exit(2)'
  await addLocal('-e', script)
  expect(await home.run(['servers', 'test', 'local'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('exited with code 2. It printed: The token [sealed] was refused'),
  })
})

test('where nothing can confine a server it does not start, and one command makes it work', async () => {
  const tools = join(home.folder, 'tools')
  mkdirSync(tools)
  writeFileSync(join(tools, 'bwrap'), '#!/bin/sh\nexit 1\n', { mode: 0o755 })
  const env = { PATH: tools }
  const { stderr } = await home.run(['servers', 'add', 'local', '--all-tools', '--', process.execPath, SCRIPTED], {
    env,
  })
  const [, remedy] =
    /cannot be kept from the master key.* run: sablegw (servers edit local --unconfined)/.exec(stderr) ?? []
  expect((await home.json(remedy.split(' '), { env })).test.tools).toContain('state')
})

test("a crash is explained by the command that the agent's error names, on record and off the disk", async () => {
  const { agent, gateway } = await serve(SCRIPTED)
  const [, command] = /sablegw (servers logs local)/.exec((await agent.call('crash')).message) ?? []
  const following = home.start([...command.split(' '), '--follow'])
  await following.waitFor(
    /\* It has started.\n.* \| crashed with private words and \[sealed\]\n.* exited with code 3/,
    'stdout',
  )
  await agent.call('crash')
  await following.waitFor(/code 3.*code 3/s, 'stdout')
  expect((await following.stop()).stdout.match(/private words/g)).toHaveLength(2)

  const { token } = await home.json(['session'])
  const url = `${gateway.url}/v1/mcp-servers/local/logs?cursor=view_made_up`
  expect(await (await fetch(url, { headers: { authorization: `Bearer ${token}` } })).text()).toContain('private words')
  expect((await home.ok(['audit'])).stdout.match(/server\.logs/g)).toHaveLength(2)
  for (const file of readdirSync(home.path, { recursive: true, withFileTypes: true }).filter((each) => each.isFile())) {
    expect(readFileSync(join(file.parentPath, file.name), 'latin1')).not.toContain('private words')
  }
})
