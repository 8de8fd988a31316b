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
  ['2025-11-25', 30, 1],
  ['2026-07-28', 37, 9],
])('the %s requirements, %i scenarios', { timeout: 180_000 }, (revision, scenarios, more) => {
  const perfect = {
    code: 0,
    required: { passed: scenarios, faults: [] },
    tasksAndPolling: { passed: more, faults: [] },
  }

  test('pass against the upstream alone', async () => {
    expect(await runSuite(upstream.url, revision)).toEqual(perfect)
  })

  async function startInFront(path: string, prefix?: string) {
    const home = new TempHome()
    onTestFinished(() => home.remove())
    const gateway = await home.serve()
    await home.json(['servers', 'add', 'suite', upstream.url, '--all-tools', '--allow-private'])
    const { key } = await home.json(['keys', 'create', 'suite'])
    const shim = await startKeyShim(gateway.url + path, key, prefix)
    onTestFinished(shim.stop)
    return { home, shim }
  }

  test('for tasks and polling pass through the one URL', async () => {
    const { shim } = await startInFront('/v1/mcp', 'suite__')
    expect((await runSuite(shim.url, revision)).tasksAndPolling).toEqual(perfect.tasksAndPolling)
  })

  test('pass through a proxy URL', async () => {
    const { home, shim } = await startInFront('/v1/mcp/servers/suite')
    expect(await runSuite(shim.url, revision)).toEqual(perfect)
    const { stdout } = await home.ok(['receipts', 'export'])
    expect(stdout).toContain('"tool":"test_simple_text"')
    await home.ok(['receipts', 'verify', '-', '--complete'], { input: stdout })
  })
})
