import { describe, expect, test } from 'vitest'
import { openDesk } from './desk-fixture.ts'

describe('approvals show', () => {
  test('gives the whole arguments, with nothing rounded, disguised or able to drive the terminal', async () => {
    const { home, ask, waiting } = await openDesk()
    const padding = 'x'.repeat(300_000)
    const hidden = '\\u001b[2J\u009b\u202e\u200b\u{e0041}\\n'
    void ask({
      args: `{"a":"${padding}","b":"${hidden}","id":9007199254740993,"z":"\\u0072\\u006d -rf"}`,
      key: { name: 'evil\u202e\nTool  read' },
    })
    const [{ id }] = await waiting()
    const { stdout } = await home.ok(['approvals', 'show', id])
    const shown = '\\u001b[2J\\u009b\\u202e\\u200b\\udb40\\udc41\\n'
    expect(stdout).toContain(`{\n  "a": "${padding}",\n  "b": "${shown}",\n  "id": 9007199254740993,\n  "z": "rm -rf"\n}`)
    expect(stdout).toMatch(/^Key +evil\\u202e\\u000aTool {2}read \(key_1\)\nServer +files \(mcp_1\)\nTool +delete$/m)
    expect(stdout + (await home.ok(['approvals', 'list'])).stdout).toMatch(/^[\n -~]+$/)
    expect((await home.json(['approvals', 'show', id])).arguments_json).toContain('"id":9007199254740993')
  })

  test('says so when nothing waits under that id', async () => {
    const { home } = await openDesk()
    for (const verb of ['show', 'approve', 'deny']) {
      const stderr = expect.stringContaining('No call is waiting as "apr_1"')
      expect(await home.run(['approvals', verb, 'apr_1'])).toEqual({ code: 1, stdout: '', stderr })
    }
  })
})

describe('approvals watch', () => {
  async function watching() {
    const fixture = await openDesk()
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
