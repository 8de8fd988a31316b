/** Drives Firefox by WebDriver BiDi. Playwright needs a build of its own, or commands that the ESR does not have yet. */
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { WebSocket } from 'undici'
import { expect } from 'vitest'
import { Running } from '../support/cli.ts'

/** Whatever Firefox itself would fetch goes to a proxy that is not there. Loopback is never proxied. */
const PREFERENCES = {
  'network.proxy.type': 1,
  'network.proxy.http': '127.0.0.1',
  'network.proxy.http_port': 1,
  'network.proxy.ssl': '127.0.0.1',
  'network.proxy.ssl_port': 1,
  'network.proxy.failover_direct': false,
  'network.proxy.allow_bypass': false,
  'network.dns.disabled': true,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
}

export async function startFirefox() {
  const profile = mkdtempSync(join(tmpdir(), 'sablegw-firefox-'))
  const lines = Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`)
  writeFileSync(join(profile, 'user.js'), lines.join(''))
  const command = [
    process.env.FIREFOX ?? 'firefox-esr',
    '--headless',
    '--profile',
    profile,
    '--remote-debugging-port=0',
  ]
  const running = new Running(command, { env: { HOME: profile } })
  const [address] = await running.waitFor(/ws:\/\/127\.0\.0\.1:\d+/)
  const socket = new WebSocket(`${address}/session`)
  await once(socket, 'open')

  const waiting = new Map()
  let lastId = 0
  socket.onmessage = ({ data }) => {
    const reply = JSON.parse(data)
    waiting.get(reply.id)?.(reply)
  }
  async function send(method: string, params: object) {
    socket.send(JSON.stringify({ id: ++lastId, method, params }))
    const { result, error, message } = await new Promise((resolve) => waiting.set(lastId, resolve))
    if (error || result.exceptionDetails) throw new Error(`${method}: ${message ?? result.exceptionDetails.text}`)
    return result
  }

  await send('session.new', { capabilities: {} })
  const { context } = await send('browsingContext.create', { type: 'tab' })
  const evaluate = async (expression: string) =>
    (await send('script.evaluate', { expression, target: { context }, awaitPromise: true })).result
  /** Waits for an expression to give an element. */
  async function find(expression: string) {
    await expect.poll(async () => (await evaluate(expression)).type, { message: expression }).toBe('node')
    return { sharedId: (await evaluate(expression)).sharedId }
  }

  return {
    open: (url: string) => send('browsingContext.navigate', { context, url, wait: 'complete' }),
    evaluate: async (expression: string) => (await evaluate(expression)).value,
    sees: (text: string | RegExp) =>
      expect.poll(async () => (await evaluate('document.body.innerText')).value).toMatch(text),
    resize: (viewport: { width: number; height: number }) => send('browsingContext.setViewport', { context, viewport }),

    /** Clicks the link, button or summary with this text, once it takes clicks. */
    async press(name: string) {
      const control = `[...document.querySelectorAll('a, button:not([aria-disabled]), summary')].find((each) => each.innerText.trim() === ${JSON.stringify(name)})`
      const element = await find(control)
      await evaluate(`${control}.scrollIntoView({ block: 'center' })`)
      const move = { type: 'pointerMove', x: 0, y: 0, origin: { type: 'element', element } }
      const actions = [move, { type: 'pointerDown', button: 0 }, { type: 'pointerUp', button: 0 }]
      await send('input.performActions', { context, actions: [{ type: 'pointer', id: 'mouse', actions }] })
    },

    async chooseFile(file: string) {
      await send('input.setFiles', {
        context,
        element: await find("document.querySelector('[type=file]')"),
        files: [file],
      })
    },

    async stop() {
      socket.close()
      await running.stop()
      rmSync(profile, { recursive: true, force: true, maxRetries: 5 })
    },
  }
}
