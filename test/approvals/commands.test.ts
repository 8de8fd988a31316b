import { describe, expect, test } from 'vitest'
import { storedBytes } from '../support/home.ts'
import { openQueue } from './queue-fixture.ts'

describe('approvals show', () => {
  test('gives the whole arguments, with nothing rounded, disguised or able to drive the terminal', async () => {
    const { home, ask, waiting } = await openQueue()
    const padding = 'x'.repeat(300_000)
    const hidden = '\\u001b[2J\u009b\u202e\u200b\u{e0041}\\n'
    void ask({
      args: `{"a":"${padding}","b":"${hidden}","id":9007199254740993,"z":"\\u0072\\u006d -rf"}`,
      key: { name: 'evil\u202e\nTool  read' },
    })
    const [{ id }] = await waiting()
    const { stdout } = await home.ok(['approvals', 'show', id])
    const shown = '\\u001b[2J\\u009b\\u202e\\u200b\\udb40\\udc41\\n'
    expect(stdout).toContain(
      `{\n  "a": "${padding}",\n  "b": "${shown}",\n  "id": 9007199254740993,\n  "z": "rm -rf"\n}`,
    )
    expect(stdout).toMatch(/^key +evil\\u202e\\u000aTool {2}read \(key_1\)\nserver +files \(mcp_1\)\ntool +delete$/m)
    expect(stdout + (await home.ok(['approvals', 'list'])).stdout).toMatch(/^[\n -~]+$/)
    expect((await home.json(['approvals', 'show', id])).arguments_json).toContain('"id":9007199254740993')
  })

  test('says so when nothing waits under that id', async () => {
    const { home } = await openQueue()
    for (const verb of ['show', 'approve', 'deny']) {
      const stderr = expect.stringContaining('No call is waiting as "apr_1"')
      expect(await home.run(['approvals', verb, 'apr_1'])).toEqual({ code: 1, stdout: '', stderr })
    }
  })
})

describe('approvals watch', () => {
  async function watching() {
    const fixture = await openQueue()
    const calls = [fixture.ask({ args: '{"n":1}' }), fixture.ask({ args: '{"n":2}' })]
    const ids = (await fixture.waiting(2)).map(({ id }) => id)
    const watch = fixture.home.start(['approvals', 'watch'])
    const asked = (index) => watch.waitFor(new RegExp(`Approve ${ids[index]}: delete on files for agent\\?`))
    await asked(0)
    return { ...fixture, calls, ids, watch, asked, type: (keys) => watch.child.stdin.write(keys) }
  }

  test('decides the call on the screen, and drops what is typed ahead', async () => {
    const { calls, watch, asked, type } = await watching()
    expect(watch.stdout).toContain('"n": 1')
    type('y\ny\ny')
    expect(await calls[0]).toMatchObject({ approved_by: expect.stringMatching(/^cli:/) })
    await asked(1)
    type('n\n')
    expect(await calls[1]).toMatchObject({ code: 'approval_denied' })
    await watch.waitFor(/Denied/, 'stdout')
    watch.child.stdin.end()
    expect(await watch.exited).toMatchObject({ code: 0 })
  })

  test('a yes meant for a call that has just gone does not approve the next', async () => {
    const { calls, ids, watch, asked, type, waiting } = await watching()
    calls[0].cancel()
    await watch.waitFor(/no longer waiting.*\nAnother call is waiting/)
    type('y\n')
    await asked(1)
    expect(await waiting(1)).toMatchObject([{ id: ids[1] }])
  })
})

describe('approvals settings', () => {
  const env = { HOOK: 'http://127.0.0.1:9/private-topic', SECRET: 'a-secret-of-some-length', SHORT: 'hunter2' }
  const settings = (flags = '') => ['approvals', 'settings', ...flags.split(' ').filter(Boolean)]

  test('changes what is named, seals the webhook and records the change', async () => {
    const { home, store } = await openQueue()
    await home.ok(settings('--hold 45s --webhook-env HOOK --secret-env SECRET --allow-private'), { env })
    expect(await home.json(settings('--retry 10m'))).toEqual({
      hold_seconds: 45,
      decide_seconds: 300,
      retry_seconds: 600,
      webhook: { origin: 'http://127.0.0.1:9', format: 'json', has_secret: true, allow_private: true },
    })
    expect(String(storedBytes(home.path))).not.toMatch(/private-topic|a-secret-of/)
    expect(await home.json(settings('--no-webhook'))).toMatchObject({ hold_seconds: 45, webhook: null })
    expect(await store.records.list({ filter: { kind: 'admin' } })).toHaveLength(3)
  })

  test.each([
    ['--decide 0s', 'decide_seconds'],
    ['--hold 1s --webhook-env HOOK --secret-env SECRET', '--allow-private'],
    ['--webhook-env HOOK --allow-private', 'needs --secret-env'],
    ['--webhook-env HOOK --allow-private --secret-env SHORT', '16 to 1,024'],
    ['--webhook-env SHORT --ntfy', 'must be a URL'],
    ['--ntfy', 'needs --webhook-env'],
  ])('refuses %s and changes nothing', async (flags, cause) => {
    const { home, store } = await openQueue()
    const { code, stderr } = await home.run(settings(flags), { env })
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(cause) })
    expect(stderr).not.toMatch(/private-topic|hunter2/)
    expect(await store.settings.get('approval_times')).toEqual({
      hold_seconds: 30,
      decide_seconds: 300,
      retry_seconds: 300,
    })
    expect(await store.vault.owners('approval')).toEqual([])
  })
})
