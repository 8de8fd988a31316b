import assert from 'node:assert/strict'
import { createReadStream } from 'node:fs'
import { createInterface } from 'node:readline'
import { freePort } from '../../test/support/free-port.js'
import { bearer, openSession, sendForJson } from '../client.js'
import { ALLOWED_TOOLS } from '../mock/payloads.js'
import { GATEWAY_CORE, launchServer, output, scratchPath } from '../processes.js'

/** A home and the `serve` on it, driven only as a user can: by the command line and over HTTP. */
export class Sablegw {
  /** The calls that were answered correctly, each of which must be in the ledger. */
  answered = 0

  constructor(settings, home = scratchPath('home')) {
    this.settings = settings
    this.home = home
  }

  /** A new gateway with default settings, with `upstream` as the server `mock`, and one `key` with a budget. */
  static async start(settings, upstream, serverFlags = []) {
    const gateway = new Sablegw(settings)
    const where = upstream.command ? ['--', ...upstream.command] : [upstream.url, '--allow-private']
    await gateway.cli('servers add mock', '--tools', ALLOWED_TOOLS.join(), ...serverFlags, ...where)
    gateway.key = await gateway.createKey('plain --budget 100000')
    await gateway.serve()
    return gateway
  }

  /** The whole command line for `words` and further arguments. */
  command(words, ...args) {
    return [...this.settings.command, '--home', this.home, ...words.split(' '), ...args]
  }

  cli(words, ...args) {
    return output(this.command(words, ...args))
  }

  async createKey(words) {
    return JSON.parse(await this.cli(`keys create ${words} --json`)).key
  }

  async serve() {
    const { cores = GATEWAY_CORE, launcher = [] } = this.settings
    const port = await freePort()
    const command = this.command(`serve --port ${port}`).toSpliced(1, 0, ...this.settings.profileFlags)
    this.server = await launchServer([...cores, ...launcher, ...command], port)
    this.url = `${this.server.origin}/v1/mcp/servers/mock`
  }

  async admin(method, path, json) {
    this.token ??= JSON.parse(await this.cli('session --json')).token
    return sendForJson(this.server.origin + path, { method, json, headers: bearer(this.token) })
  }

  /** What wrk aims at: a new session, unless `headers` are given. */
  async target({ key = this.key, url = this.url, headers } = {}) {
    const count = (calls) => {
      this.answered += calls
    }
    return { url, headers: headers ?? (await openSession(url, bearer(key))), ours: true, filters: true, count }
  }

  /** Exports the ledger and yields its call receipts. With `verify`, the whole chain must verify first. */
  async *receipts({ verify = false } = {}) {
    const file = scratchPath('export.jsonl')
    await this.cli('receipts export -o', file)
    if (verify) await this.cli('receipts verify --complete', file)
    for await (const line of createInterface({ input: createReadStream(file) })) {
      if (line.includes('"kind":"mcp_call"')) yield JSON.parse(line)
    }
  }

  /** Stops serving, and fails unless the ledger has a receipt for each correct answer. */
  async finish() {
    await this.server.stop()
    let receipts = 0
    for await (const { status } of this.receipts()) if (status === 'ok') receipts++
    assert(receipts >= this.answered, `${this.answered} calls were answered, but the ledger has ${receipts} receipts`)
  }
}
