import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { TempHome } from '../support/cli.ts'
import { runSuite } from './conformance-suite.ts'
import { startKeyShim } from './key-shim.ts'
import { startConformanceUpstream } from './upstream/start.ts'

let upstream: { url: string; stop(): unknown }
beforeAll(async () => {
  upstream = await startConformanceUpstream()
})
afterAll(() => upstream.stop())

describe.each([
  ['2025-11-25', 30],
  ['2026-07-28', 37],
])('the %s requirements, %i scenarios', { timeout: 180_000 }, (revision, scenarios) => {
  const perfect = { code: 0, passed: scenarios, faults: [] }

  test('pass against the upstream alone', async () => {
    expect(await runSuite(upstream.url, revision)).toEqual(perfect)
  })

  test('pass through the gateway', async () => {
    const home = new TempHome()
    onTestFinished(() => home.remove())
    const gateway = await home.serve()
    const { id } = await home.json(['servers', 'add', 'suite', upstream.url, '--all-tools', '--allow-private'])
    const { key } = await home.json(['keys', 'create', 'suite'])
    const shim = await startKeyShim(`${gateway.url}/v1/mcp/servers/${id}`, key)
    onTestFinished(shim.stop)

    expect(await runSuite(shim.url, revision)).toEqual(perfect)
    const { stdout } = await home.ok(['receipts', 'export'])
    expect(stdout).toContain('"tool":"test_simple_text"')
    await home.ok(['receipts', 'verify', '-', '--complete'], { input: stdout })
  })
})
