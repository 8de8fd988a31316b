import { afterEach, beforeEach, expect, vi } from 'vitest'
import { startSession } from '../../src/admin/sign-in/tokens.ts'
import type { GatewayOptions } from '../../src/gateway/gateway.ts'
import { TempHome } from '../support/cli.ts'
import { storedBytes } from '../support/home.ts'
import { serveInProcess } from '../support/in-process.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startUpstream } from '../support/upstream.ts'

async function startApi(options?: GatewayOptions) {
  const home = new TempHome()
  const [{ store, gateway, origin, stop }, upstream] = await Promise.all([
    serveInProcess(home.path, options),
    startUpstream(),
  ])
  const local = { store, actor: 'cli:test', isLocal: true }
  const { token } = await startSession(local, { scope: 'admin' })

  /** `route` is a method and a path. A string body goes as it is. */
  async function send(route: string, body?: object | string, bearer = token) {
    const [method, path] = route.split(' ')
    const response = await fetch(origin + path, {
      method,
      headers: { authorization: `Bearer ${bearer}` },
      body: typeof body === 'object' ? JSON.stringify(body) : body,
    })
    return { status: response.status, body: await response.json() }
  }

  async function ok(...request: Parameters<typeof send>) {
    const { status, body } = await send(...request)
    expect(status, JSON.stringify(body)).toBe(200)
    return body
  }

  return {
    url: origin,
    token,
    store,
    gateway,
    local,
    upstream,
    send,
    ok,
    addServer: (fields = {}) =>
      ok('POST /v1/mcp-servers', { name: 'mock', url: upstream.url, allow_private: true, ...fields }),
    createKey: (fields = {}) => ok('POST /v1/keys', { name: 'agent', ...fields }),
    /** A member, unless the fields say otherwise, with a token of theirs. */
    async addPerson(name: string, fields = {}) {
      const person = await ok('POST /v1/people', { name, role: 'member', ...fields })
      return { ...person, token: (await startSession(local, { scope: 'admin', as: name })).token }
    },
    /** Calls a tool, and gives the receipt's status or the refusal's code. */
    async call(key: string, tool = 'echo', args = {}, server = 'mock') {
      const answer = await new RpcCaller(`${origin}/v1/mcp/servers/${server}`, key).call(tool, args)
      return answer.code ?? answer.receipt.status
    },
    changes: async () => (await store.records.list({ filter: { kind: 'admin' } })).slice(1),
    files: () => storedBytes(home.path),
    async stop() {
      await stop()
      upstream.stop()
      await home.remove()
    },
  }
}

/** A fresh gateway for each test, in this process, with a mock upstream that is not registered yet. */
export function useApi(options?: GatewayOptions) {
  const api = {} as Awaited<ReturnType<typeof startApi>>
  beforeEach(async () => {
    Object.assign(api, await startApi(options))
  })
  afterEach(() => {
    vi.useRealTimers()
    vi.restoreAllMocks()
    vi.unstubAllEnvs()
    return api.stop()
  })
  return api
}

export const failure = (status: number, cause: RegExp) => ({
  status,
  body: { error: { code: expect.any(String), message: expect.stringMatching(cause) } },
})

export const inHours = (hours: number) => new Date(Date.now() + hours * 3_600_000).toISOString()

/** Moves the clock, and leaves timers alone. */
export const skipHours = (hours: number) =>
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse(inHours(hours)), shouldAdvanceTime: true })
