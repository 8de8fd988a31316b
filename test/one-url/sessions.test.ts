import { expect, onTestFinished, test, vi } from 'vitest'
import { revokeKey } from '../../src/admin/keys/operations.ts'
import { HOUR_MS } from '../../src/policy/periods.ts'
import { skipAhead, startGateway } from '../gateway/fixture.ts'
import { RpcCaller } from '../support/rpc.ts'
import { text } from '../support/upstream.ts'
import { until } from '../support/wait.ts'

const onOneUrl = ({ url, secret }) => new RpcCaller(url.replace(/\/servers.*/, ''), secret)
const ended = ({ seen }) => seen.filter(({ method }) => method === 'DELETE').map((it) => it.headers['mcp-session-id'])

test('the sessions of dead keys are ended, once their last call has finished', async () => {
  const { upstream, agent, newKey, run } = await startGateway()
  const [revoked, expiring] = [
    await newKey(),
    await newKey({ expires_at: new Date(Date.now() + 50_000).toISOString() }),
  ]
  const sessions = []
  for (const key of [agent, revoked, expiring]) {
    await onOneUrl(key).call('demo__echo')
    sessions.push(upstream.calls().at(-1).headers['mcp-session-id'])
  }
  const [held, calling] = [upstream.next(), onOneUrl(expiring).call('demo__echo')]
  const seen = await held
  await run(revokeKey, { id: revoked.id })
  skipAhead(60_000)
  await until(() => expect(ended(upstream)).toEqual([sessions[1]]))

  seen.reply(text('ran'))
  expect((await calling).receipt.status).toBe('ok')
  skipAhead(60_000)
  await until(() => expect(ended(upstream)).toEqual(sessions.slice(1)))
  skipAhead(3 * HOUR_MS)
  await until(() => expect(ended(upstream)).toEqual([...sessions.slice(1), sessions[0]]))
})

test('a store that fails while a server is slow does not end the process', async () => {
  const site = await startGateway()
  const [stuck, listing] = [site.upstream.next('tools/list'), onOneUrl(site.agent).request('tools/list')]
  await stuck
  const spy = vi.spyOn(site.store.servers, 'target').mockImplementation(() => {
    throw new Error('disk I/O error')
  })
  onTestFinished(() => spy.mockRestore())
  expect((await listing).json.result.tools.map(({ name }) => name)).not.toContain('demo__echo')
  spy.mockRestore()
  // The timer that reviews the servers may have met the failure too, and reported it.
  site.faults.length = 0
})
