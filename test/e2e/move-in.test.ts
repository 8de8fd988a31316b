import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { expect, onTestFinished, test } from 'vitest'
import { TempUser } from '../import/user.ts'
import { logIn, startProtectedServer } from '../oauth/protected-server.ts'
import { FILESYSTEM } from '../stdio/support.ts'
import { COMMAND, startEverything } from '../support/cli.ts'

test('one import and one login give a client one URL with a local, a remote and a protected server', async () => {
  const home = new TempUser()
  const [everything, hosted] = await Promise.all([startEverything(), startProtectedServer()])
  onTestFinished(async () => {
    await home.remove()
    await everything.stop()
    hosted.stop()
  })
  const notes = join(home.folder, 'notes')
  mkdirSync(notes)
  writeFileSync(join(notes, 'todo.txt'), 'water the plants')
  writeFileSync(
    join(home.folder, '.mcp.json'),
    `{
      "mcpServers": {
        // The folder differs from machine to machine.
        "files": { "command": ${JSON.stringify(process.execPath)}, "args": [${JSON.stringify(FILESYSTEM)}, "\${NOTES}"] },
        "everything": { "type": "http", "url": "${everything.url}" },
        "hosted": { "type": "http", "url": "${hosted.url}" },
      },
    }`,
  )

  await home.serve()
  const imported = await home.ok(['servers', 'import', '.mcp.json', '--unconfined'], { env: { NOTES: notes } })
  expect(imported.stderr).toContain('sablegw servers login hosted')
  expect((await logIn(home, 'hosted')).code).toBe(0)
  const { key } = await home.json(['keys', 'create', 'agent'])
  const servers = (await home.json(['servers', 'list'])).data
  const allowed = servers
    .flatMap(({ name, allowed_tools }) => allowed_tools.map((tool) => `${name}__${tool}`))
    // The clients below declare no capabilities, so the server does not list these to them.
    .filter((name) => !/roots|sampling|elicitation/.test(name))

  const { url } = JSON.parse(imported.stdout).mcpServers.sablegw
  const [command, ...args] = [...COMMAND, 'connect', url]
  for (const transport of [
    new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${key}` } } }),
    new StdioClientTransport({ command, args, env: { SABLE_API_KEY: key } }),
  ]) {
    const client = new Client({ name: 'agent', version: '1.0.0' })
    await client.connect(transport)
    onTestFinished(() => client.close())
    const listed = async () =>
      (await client.listTools()).tools.map(({ name }) => name).filter((name) => name.includes('__'))
    // A server that is still starting is left out rather than waited for.
    await expect.poll(async () => (await listed()).sort()).toEqual(allowed.sort())

    const calls = [
      ['read_text_file', { path: join(notes, 'todo.txt') }, 'water the plants'],
      ['get-sum', { a: 2, b: 3 }, 'The sum of 2 and 3 is 5.'],
      ['whoami', {}, 'owner with Bearer [sealed]'],
    ]
    for (const [index, [tool, input, text]] of calls.entries()) {
      expect(await client.callTool({ name: `${servers[index].name}__${tool}`, arguments: input })).toMatchObject({
        content: [{ text }],
        _meta: { sable_receipt: { server_id: servers[index].id, tool, status: 'ok' } },
      })
    }
  }
  await home.ok(['receipts', 'export', '-o', 'receipts.jsonl'])
  await home.ok(['receipts', 'verify', 'receipts.jsonl', '--complete'])
}, 60_000)
