import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { expect, onTestFinished } from 'vitest'
import { StdioTransport } from '../../src/upstream/stdio/stdio-transport.ts'
import type { Sending } from '../../src/upstream/transport.ts'
import { readJson } from '../../src/wire/json.ts'

export const SCRIPTED = fileURLToPath(new URL('server.js', import.meta.url))
export const BOTH_ERAS = fileURLToPath(new URL('both-eras.js', import.meta.url))
export const FILESYSTEM = fileURLToPath(
  new URL('../../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js', import.meta.url),
)

/** A process that has ended but that nobody has collected counts as gone. */
export function isRunning(pid: number) {
  try {
    process.kill(pid, 0)
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return false
  }
}

export const allGone = (pids: number[]) => expect.poll(() => pids.filter(isRunning)).toEqual([])

export function openStdio({ target = {}, server = {}, ...options } = {}) {
  const transport = new StdioTransport(
    { id: 'mcp_1', name: 'local', max_response_bytes: 4 << 20, ...server },
    {
      transport: 'stdio',
      command: process.execPath,
      args: [SCRIPTED],
      env: {},
      cwd: process.cwd(),
      unconfined: true,
      ...target,
    },
    options,
  )
  onTestFinished(() => transport.close(true))
  return transport
}

/** One client's requests, straight to a transport. */
export class Caller {
  headers = {}

  constructor(transport, keyId = 'key') {
    this.transport = transport
    this.keyId = keyId
  }

  send(body, method = 'POST') {
    const text = typeof body === 'string' ? body : body && JSON.stringify({ jsonrpc: '2.0', ...body })
    const message = text ? readJson(Buffer.from(text)) : undefined
    const heard = { delivered: false, status: 0, headers: {}, messages: [], failure: undefined }
    let sending: Sending
    const done = new Promise((resolve) => {
      sending = this.transport.send(
        {
          method,
          headers: this.headers,
          message,
          edits: [],
          keyId: this.keyId,
          rootId: this.keyId.split('/')[0],
          listening: method === 'GET',
        },
        {
          delivered: () => Object.assign(heard, { delivered: true }),
          head: (status, headers) => Object.assign(heard, { status, headers }),
          message: (bytes) => heard.messages.push(bytes.toString()),
          end: () => resolve(heard),
          fail: (failure) => resolve(Object.assign(heard, { failure })),
        },
      )
    })
    const event = async (index = 0) => {
      await expect.poll(() => heard.messages.length).toBeGreaterThan(index)
      return JSON.parse(heard.messages[index])
    }
    return Object.assign(done, { heard, event, abort: () => sending.abort() })
  }

  async initialize(capabilities = {}) {
    const params = { protocolVersion: '2025-06-18', capabilities, clientInfo: { name: 'test', version: '1' } }
    const { headers, failure } = await this.send({ id: 0, method: 'initialize', params })
    if (failure) throw new Error(failure.message)
    this.headers = { 'mcp-session-id': headers['mcp-session-id'] }
    await this.send({ method: 'notifications/initialized' })
    return this
  }

  call(name, args = {}, { id = 1, _meta = undefined } = {}) {
    return this.send({ id, method: 'tools/call', params: { name, arguments: args, _meta } })
  }

  async value(name, args = {}) {
    return answerOf(await this.call(name, args))
  }
}

export const answerOf = ({ messages }) => JSON.parse(JSON.parse(messages.at(-1)).result.content[0].text)
