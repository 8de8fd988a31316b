import { expect, test } from 'vitest'
import { systemNetwork } from '../../src/upstream/address/network.ts'
import { startGateway } from './fixture.ts'

/** Registers the mock under a name that resolves to each address in turn. Only the mock's own port is ever dialled. */
async function startResolving(addresses: string[], settings = {}) {
  const dialled = []
  const network = {
    resolve: async () => [{ address: addresses.shift(), family: 4 }],
    connect(permitted) {
      dialled.push(...permitted.map(({ address }) => address))
      return systemNetwork.connect([{ address: '127.0.0.1', family: 4 }], Number(new URL(home.upstream.url).port))
    },
  }
  const home = await startGateway({ network })
  const { store, serverId, upstream } = home
  // The admin operation would look the name up with the system's resolver.
  await store.change(async ({ store }) => {
    await store.servers.save({ ...(await store.servers.findLive(serverId)), ...settings })
    await store.servers.setTarget(serverId, { transport: 'http', url: 'http://mcp.test/mcp', headers: {} })
  })
  upstream.on['tools/call'] = (seen) => seen.reply({}, { connection: 'close' })
  return { ...home, dialled }
}

test.each([
  ['link-local', '169.254.0.7', 'never dialled'],
  ['unspecified', '0.0.0.0', 'never dialled'],
  ['public', '93.184.216.34', 'needs https'],
])('a name that turns %s between two connections is not dialled again', async (_name, address, cause) => {
  const { agent, upstream, dialled } = await startResolving(['10.0.0.5', address, '10.0.0.6'])
  expect((await agent.call('echo')).receipt.status).toBe('ok')
  const refused = await agent.call('echo')
  expect(refused).toMatchObject({ status: 502, code: 'upstream_unreachable', receipt: { cost_micro_usd: 0 } })
  expect(refused.text).toContain(cause)
  expect([address, 'mcp.test'].filter((hidden) => refused.text.includes(hidden))).toEqual([])
  expect((await agent.call('echo')).receipt.status).toBe('ok')
  expect(dialled).toEqual(['10.0.0.5', '10.0.0.6'])
  expect(upstream.seen).toMatchObject([{ headers: { host: 'mcp.test' } }, {}])
})

test('without allow_private, neither a call nor a stream reaches a private address', async () => {
  const { agent, dialled } = await startResolving(['127.0.0.1', '192.168.1.2'], { allow_private: false })
  expect((await agent.call('echo')).text).toContain('--allow-private')
  expect((await agent.send(undefined, { method: 'GET' })).text).toContain('--allow-private')
  expect(dialled).toEqual([])
})
