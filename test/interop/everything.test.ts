import { fileURLToPath } from 'node:url'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { startEverything, TempHome } from '../support/cli.ts'
import { driveEverything, GENERATIONS } from './everything-features.ts'

const OVER_STDIO = fileURLToPath(
  new URL('../../node_modules/@modelcontextprotocol/server-everything/dist/index.js', import.meta.url),
)
const home = new TempHome()
let everything: Awaited<ReturnType<typeof startEverything>>
let routes: Record<string, { url: string; key?: string; prefix?: string; passesRoots?: boolean }>

beforeAll(async () => {
  everything = await startEverything()
  await home.ok(['servers', 'add', 'ref', everything.url, '--all-tools', '--allow-private'])
  await home.ok(['servers', 'add', 'cmd', '--all-tools', '--', process.execPath, OVER_STDIO])
  const keyFor = async (server: string) => (await home.json(['keys', 'create', server, '--servers', server])).key
  const [key, url] = [await keyFor('ref'), `${(await home.serve()).url}/v1/mcp`]
  routes = {
    direct: { url: everything.url },
    proxy: { url: `${url}/servers/ref`, key },
    one: { url, key, prefix: 'ref__' },
    command: { url, key: await keyFor('cmd'), prefix: 'cmd__', passesRoots: false },
  }
}, 60_000)
afterAll(() => Promise.all([home.remove(), everything.stop()]))

/** Takes out what is meant to differ: receipts, the one URL's prefixes, and times and random ids. */
function comparable(found: object) {
  const text = JSON.stringify(found, (name, value) => {
    if (name === '_meta')
      return Object.keys(value).some((member) => !/sable_receipt|serverInfo/.test(member))
        ? { ...value, sable_receipt: undefined }
        : undefined
    return name === 'resultType' ? undefined : value
  })
  const plain = text
    .replace(/# Server \\"\w+\\"\\n.*?here\.\\n\\n|sablegw:\/\/(ref|cmd)\/|\b(ref|cmd)(__|:(?=[0-9a-f]{32}))/g, '')
    .replace(/\d+:\d\d:\d\d(\s[AP]M)?|\b[0-9a-f]{32}\b/g, '…')
  return JSON.parse(plain)
}

test.each(['v1', 'v2'])(
  'the %s client gets the same directly, by proxy URL and by the one URL',
  { timeout: 90_000 },
  async (name) => {
    const drive = async (route: string) => comparable(await driveEverything(routes[route], GENERATIONS[name]))
    const [direct, proxy, one, command] = await Promise.all(['direct', 'proxy', 'one', 'command'].map(drive))
    expect(direct['trigger-sampling-request'].content[0].text).toContain('A sample')
    expect(direct['get-roots-list'].content[0].text).toContain('file:///first')
    if (name === 'v1') expect(direct.report.content[0].text).toContain('python (snake)')
    expect(proxy).toEqual(direct)
    expect(one).toEqual(direct)
    // A command has variables of its own, and is never told of roots, which would widen a file server's reach.
    const apart = { 'get-env': null, 'get-roots-list': null, rootsLog: null }
    direct.tools = direct.tools.filter(({ name }) => name !== 'get-roots-list')
    expect({ ...command, ...apart }).toEqual({ ...direct, ...apart })
  },
)

test('a client of 2026-07-28 gets the same from the one URL, though the server is of the older era', {
  timeout: 90_000,
}, async () => {
  const negotiating = { versionNegotiation: { mode: 'auto' } }
  const drive = async (route: string) => comparable(await driveEverything(routes[route], GENERATIONS.v2, negotiating))
  const [direct, one] = await Promise.all([drive('direct'), drive('one')])
  // That era has no `execution`, so the client drops it.
  for (const tool of direct.tools) delete tool.execution
  expect(one).toEqual(direct)
})
