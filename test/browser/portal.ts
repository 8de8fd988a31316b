import { basename, join } from 'node:path'
import axe from 'axe-core'
import { chromium } from 'playwright-core'
import { expect } from 'vitest'
import { TempHome } from '../support/cli.ts'
import { RpcCaller } from '../support/rpc.ts'

/** A name other than localhost makes the page an insecure context, as on a LAN: no WebCrypto and no clipboard API. */
const LAN_NAME = 'gateway.test'
const PHONE = { width: 375, height: 740 }
const DESKTOP = { width: 1280, height: 800 }

let screenshots = 0

/** With SCREENSHOTS set to a folder, every screen that is audited is saved there. */
function screenshotFile(theme: string) {
  const name = basename(expect.getState().testPath, '.test.ts')
  return join(process.env.SCREENSHOTS, `${name}-${String(screenshots++ >> 1).padStart(2, '0')}-${theme}.png`)
}

/** A new home, its gateway, and a browser that is not signed in yet. */
export async function startPortal({ isOnLan = true } = {}) {
  const home = new TempHome()
  const gateway = await home.serve(['--allow-host', LAN_NAME])
  const onLan = (url: string) => (isOnLan ? url.replace('127.0.0.1', LAN_NAME) : url)
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium',
    args: [`--host-resolver-rules=MAP ${LAN_NAME} 127.0.0.1`],
  })
  const page = await (await browser.newContext({ viewport: DESKTOP })).newPage()
  const { token } = await home.json(['session'])
  const complaints: string[] = []
  page.setDefaultTimeout(15_000)
  page.on('console', (message) => ['error', 'warning'].includes(message.type()) && complaints.push(message.text()))
  page.on('pageerror', (error) => complaints.push(error.message))
  page.on('request', (request) => request.url().includes(onLan(gateway.url)) || complaints.push(request.url()))

  const button = (name: string) => page.getByRole('button', { name, exact: true })
  return {
    home,
    gateway,
    page,
    button,
    /** Console errors, uncaught errors and requests to other origins, since the last time of asking. */
    complaints: () => complaints.splice(0),
    link: async () => onLan((await home.json(['portal'])).url),
    open: (fragment: string) => page.goto(`${onLan(gateway.url)}/${fragment}`),
    field: (label: string) => page.getByLabel(label, { exact: true }),
    section: (name: string) => page.getByRole('navigation', { name: 'Sections' }).getByRole('link', { name }).click(),
    sees: (text: string | RegExp) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    callerFor: (key: string, server = 'mock') => new RpcCaller(`${gateway.url}/v1/mcp/servers/${server}`, key),

    /** Ends a test in which the API was meant to refuse things, so that the browser may complain of that alone. */
    async leave() {
      for (const complaint of complaints.splice(0)) expect(complaint).toContain('Failed to load resource')
      await page.goto('about:blank')
    },

    /** Presses a dialog's button, and waits for the dialog to go. */
    async submit(name: string) {
      await page.getByRole('dialog').getByRole('button', { name, exact: true }).click()
      await page.getByRole('dialog').waitFor({ state: 'detached' })
    },

    async api(method: string, path: string, body?: object, secret = token) {
      const headers = { authorization: `Bearer ${secret}` }
      const response = await fetch(`${gateway.url}/v1/${path}`, { method, headers, body: JSON.stringify(body) })
      if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`)
      return response.json()
    },

    /** What is on screen passes axe and fits the width: dark on a phone, and light on a desktop. */
    async audit() {
      if (await page.evaluate('!window.axe')) await page.evaluate(axe.source)
      for (const [viewport, colorScheme] of [
        [PHONE, 'dark'],
        [DESKTOP, 'light'],
      ] as const) {
        await page.setViewportSize(viewport)
        await page.emulateMedia({ colorScheme })
        if (process.env.SCREENSHOTS)
          await page.screenshot({
            path: screenshotFile(colorScheme),
            fullPage: !(await page.locator('dialog').count()),
          })
        const { violations } = await page.evaluate(`axe.run({ resultTypes: ['violations'] })`)
        expect(violations.map(({ id, nodes }) => `${id} (${colorScheme}): ${nodes[0].html}`)).toEqual([])
        expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(viewport.width)
      }
    },

    async stop() {
      await browser.close()
      await home.remove()
    },
  }
}
