import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { connect } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, vi } from 'vitest'
import { createKey, showKey } from '../../src/admin/keys/operations.ts'
import { addServer } from '../../src/admin/servers/add.ts'
import { editServer } from '../../src/admin/servers/edit.ts'
import { serveInProcess } from '../support/in-process.ts'
import { RpcCaller, type SendOptions } from '../support/rpc.ts'
import { startUpstream } from '../support/upstream.ts'
import { until } from '../support/wait.ts'

export const PRICE = 100
export const MODERN = '2026-07-28'
export const MODERN_META = {
  'io.modelcontextprotocol/protocolVersion': MODERN,
  'io.modelcontextprotocol/clientCapabilities': {},
}

/** Moves the date, and no timer. */
export function skipAhead(milliseconds: number) {
  vi.setSystemTime(Date.now() + milliseconds)
  onTestFinished(() => void vi.useRealTimers())
}

export const progress = (step: number) => ({
  method: 'notifications/progress',
  params: { progressToken: 'p', progress: step },
})

export const callOf = (id: number | string, name = 'echo', more = {}) => ({
  id,
  method: 'tools/call',
  params: { name, arguments: {}, ...more },
})

/** The arguments for `send` or `open` that make a request of 2026-07-28. */
export function modern(method: string, params = {}, options: SendOptions = {}): [object, SendOptions] {
  const headers = { 'mcp-protocol-version': MODERN, 'mcp-method': method, 'mcp-name': params.name ?? params.uri }
  return [
    { id: 1, method, params: { _meta: MODERN_META, ...params } },
    { ...options, headers: { ...headers, ...options.headers } },
  ]
}

/** A gateway in this process, with one mock server named `demo` and one key. A fault that it reports fails the test. */
export async function startGateway({ server = {}, key = {}, network = undefined } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'sablegw-gateway-'))
  const faults = []
  const reports = []
  const options = { network, onFault: (fault) => faults.push(fault), onOutcome: (report) => reports.push(report) }
  const upstream = await startUpstream()
  let running = await serveInProcess(folder, options)
  let keys = 0
  onTestFinished(async () => {
    await running.stop()
    upstream.stop()
    rmSync(folder, { recursive: true })
    expect(faults).toEqual([])
  })

  const run = (operation, input) => operation({ store: running.store, actor: 'test', isLocal: true }, input)
  const callerWith = (secret: string, serverRef = 'demo') =>
    new RpcCaller(`${running.origin}/v1/mcp/servers/${serverRef}`, secret)
  async function newKey(input = {}) {
    const { id, key: secret } = await run(createKey, { name: `agent-${++keys}`, ...input })
    return Object.assign(callerWith(secret), { id, secret })
  }
  const records = (kind: string) => running.store.records.list({ filter: { kind } })

  const { id: serverId } = await run(addServer, { name: 'demo', url: upstream.url, allow_private: true, ...server })
  upstream.seen.length = 0
  const agent = await newKey(key)

  return {
    folder,
    faults,
    reports,
    upstream,
    serverId,
    agent,
    run,
    callerWith,
    newKey,
    records,
    get store() {
      return running.store
    },
    get gateway() {
      return running.gateway
    },
    editServer: (input: object) => run(editServer, { id: serverId, ...input }),
    spent: async (id = agent.id) => (await run(showKey, { id })).total_spent_micro_usd,
    /** The first call's receipt, once it is in the ledger. */
    settled: () => until(async () => (await records('mcp_call'))[0] ?? expect.unreachable('no call has settled')),
    /** The gateway comes back on another port, so callers are made anew. */
    async restart() {
      await running.stop()
      running = await serveInProcess(folder, options)
    },
    /** Asserts that the server saw nothing, and that the one refusal on record looks like this. */
    async expectBlocked(record: object) {
      expect(upstream.seen).toEqual([])
      expect(await records('mcp_refusal')).toMatchObject([record])
      expect(await records('mcp_call')).toEqual([])
    },
  }
}

/** An HTTP request as text, for what `fetch` would refuse to send or would mend. */
export function rawRequest(caller: RpcCaller, { method = 'POST', suffix = '', lines = [], body = '' }) {
  const { host, pathname } = new URL(caller.url)
  const usual = Object.entries({ host, 'content-length': Buffer.byteLength(body), ...caller.headers })
  const head = [`${method} ${pathname}${suffix} HTTP/1.1`, ...usual.map((header) => header.join(': ')), ...lines]
  return `${head.join('\r\n')}\r\n\r\n${body}`
}

/** Writes to the gateway's port, and reads nothing until the test does. */
export function dial(caller: RpcCaller, text: string) {
  const socket = connect(Number(new URL(caller.url).port), '127.0.0.1')
  onTestFinished(() => void socket.destroy())
  socket.write(text)
  return socket
}

export async function rawStatus(caller: RpcCaller, request: Parameters<typeof rawRequest>[1]) {
  const [answer] = await once(dial(caller, rawRequest(caller, request)), 'data')
  return Number(String(answer).split(' ')[1])
}
