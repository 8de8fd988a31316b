import { expect, test } from 'vitest'
import { addServer } from '../../src/admin/servers/add.ts'
import { editServer } from '../../src/admin/servers/edit.ts'
import { useApi } from '../admin/api.ts'
import { freePort } from '../support/cli.ts'

const api = useApi()

/** Answers at once, and only then finds out whether its port is free. */
const ON_A_PORT = `
  require('net').createServer().listen(Number(process.argv[1]), '127.0.0.1').unref()
  require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
    const { id } = JSON.parse(line)
    const result = { protocolVersion: '2025-11-25', capabilities: {}, tools: [] }
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }))
  })`
const onPort = (port) => ({ command: [process.execPath, '-e', ON_A_PORT, String(port)], unconfined: true })

test('a command that cannot run twice is noticed when it is added, and the flag is named', async () => {
  expect((await addServer(api.local, { name: 'free', ...onPort(0) })).warnings).toEqual([])
  const { warnings } = await addServer(api.local, { name: 'fixed', ...onPort(await freePort()) })
  expect(warnings).toEqual([expect.stringContaining('sablegw servers edit fixed --shared')])
  expect((await editServer(api.local, { id: 'fixed', shared: true })).warnings).toEqual([])
})
