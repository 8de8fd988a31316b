import { onTestFinished } from 'vitest'
import { addServer } from '../../src/admin/servers/add.ts'
import { removeServer } from '../../src/admin/servers/remove.ts'
import { startGateway } from '../gateway/fixture.ts'
import { eventsOf, RpcCaller } from '../support/rpc.ts'
import { startUpstream } from '../support/upstream.ts'

export const OWN_TOOLS = ['sable_remaining_budget', 'sable_verify_receipt']

/** A gateway in this process with one key and no server, and ways to put servers behind it. */
export async function startSite(key = {}) {
  const site = await startGateway({ key })
  await site.run(removeServer, { id: 'demo' })
  const urlNow = () => site.callerWith('').url.replace(/\/servers.*/, '')
  const callerOf = (secret = site.agent.secret, path = '') => new RpcCaller(urlNow() + path, secret)
  const caller = callerOf()
  const register = (name: string, url: string, settings = {}) =>
    site.run(addServer, { name, url, allow_private: true, ...settings })

  /** `prepare` sets the mock up before it is registered. */
  async function addMock(name: string, tools?: string[], settings = {}, prepare = (_mock) => {}) {
    const mock = await startUpstream(tools)
    onTestFinished(mock.stop)
    prepare(mock)
    const { id } = await register(name, mock.url, settings)
    mock.seen.length = 0
    return Object.assign(mock, { id })
  }

  /** A client with a session of its own. */
  async function connect(capabilities = {}, secret?: string) {
    const client = callerOf(secret)
    const protocolVersion = '2025-11-25'
    const clientInfo = { name: 'editor', version: '1' }
    const { headers, json } = await client.request('initialize', { protocolVersion, capabilities, clientInfo })
    client.headers['mcp-session-id'] = headers.get('mcp-session-id')
    client.headers['mcp-protocol-version'] = protocolVersion
    return Object.assign(client, { opening: json.result })
  }

  const listed = async (client = caller) =>
    (await client.request('tools/list')).json.result.tools.map(({ name }) => name)
  return Object.assign(site, {
    url: urlNow(),
    key: site.agent.secret,
    caller,
    callerOf,
    connect,
    register,
    addMock,
    listed,
  })
}

/** Gives the next message of a client's GET stream, each time that it is called. */
export async function listen(client: RpcCaller) {
  const events = eventsOf(await client.open(undefined, { method: 'GET' }))
  return async () => (await events.next()).value
}

/** Has a mock declare these capabilities, and answer each of these methods with a fixed result. */
export const offering =
  (capabilities: object, results = {}, opening = {}) =>
  (mock) => {
    let sessions = 0
    const serverInfo = { name: 'mock', version: '1' }
    mock.on.initialize = (seen) =>
      seen.reply(
        { protocolVersion: '2025-11-25', capabilities: { tools: {}, ...capabilities }, serverInfo, ...opening },
        { 'mcp-session-id': `session-${++sessions}` },
      )
    const empty = { 'resources/list': { resources: [] }, 'resources/templates/list': { resourceTemplates: [] } }
    for (const [method, result] of Object.entries({ ...empty, ...results }))
      mock.on[method] = (seen) => seen.reply(result)
  }

export const requestsOf = ({ seen }, method: string) => seen.filter(({ message }) => message?.method === method)
