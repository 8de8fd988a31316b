import { expect, onTestFinished, test } from 'vitest'
import { TempHome } from '../support/cli.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startUpstream } from '../support/upstream.ts'

test('says what a real call then meets, and which rule decides', async () => {
  const [home, mock] = [new TempHome(), await startUpstream(['echo', 'add', 'secret', 'drop'])]
  onTestFinished(() => Promise.all([home.remove(), mock.stop()]))
  const run = (line: string) => home.json(line.split(' '))
  const server = await run(`servers add mock ${mock.url} --allow-private --tools echo,add,drop --approve drop`)
  const policy = await run('policies create careful --arg-max add.n=10')
  const { key } = await run('keys create agent --policy careful --budget 0.0001')
  const caller = new RpcCaller(`${(await home.serve()).url}/v1/mcp/servers/mock`, key)
  const check = (tool: string, args = {}) =>
    run(`policies check --key agent --server mock --tool ${tool} --args ${JSON.stringify(args)}`)

  expect(await check('drop')).toMatchObject({
    verdict: 'approve',
    rule: { id: server.id, name: 'require_approval_for' },
  })
  for (const [tool, args, code, rule] of [
    ['secret', {}, 'policy_denied', { type: 'server', id: server.id, name: 'allowed_tools' }],
    ['add', { n: 11 }, 'policy_denied', { type: 'policy', id: policy.id, name: 'argument_rules' }],
    ['add', { n: 10 }, null, null],
    ['echo', {}, 'budget_exceeded', null],
  ]) {
    const checked = await check(tool, args)
    expect(checked).toMatchObject({ code, rule })
    const { error } = (await caller.call(tool, args)).json
    expect(error && [error.data.code, error.message]).toEqual(code ? [code, checked.reason] : undefined)
  }
  expect(mock.calls()).toHaveLength(1)
  const bad = await home.run('policies check --key agent --server mock --tool add --args {"n":1,"n":2}'.split(' '))
  expect(bad).toMatchObject({ code: 2, stderr: expect.stringContaining('repeated') })
})
