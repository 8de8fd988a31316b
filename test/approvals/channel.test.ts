import { once } from 'node:events'
import { createServer } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { listApprovals, showApproval } from '../../src/admin/approvals/operations.ts'
import { askHolder, liveChannels } from '../../src/gateway/approvals/channel.ts'
import { seal } from '../../src/store/vault/vault.ts'
import { openQueue } from './queue-fixture.ts'

test('a queue opens no channel until a call waits', async () => {
  const { store, admin } = await openQueue()
  expect(await listApprovals(admin, {})).toEqual({ data: [] })
  expect(store.vault.owners('channel:')).toEqual([])
})

test('a question without the token gets no answer and decides nothing', async () => {
  const { store, ask, waiting, decisions } = await openQueue()
  void ask()
  const [{ id }] = await waiting()
  const stranger = { port: liveChannels(store)[0].port, token: 'ab'.repeat(32) }
  await expect(askHolder(stranger, 'decide', id, { decision: 'approved', decided_by: 'stranger' })).rejects.toThrow()
  await expect(askHolder(stranger, 'show', 'x'.repeat(100_000))).rejects.toThrow()
  await waiting(1)
  expect(await decisions()).toEqual(['requested'])
})

test.each([
  ['plain JSON', () => '{"reply":[]}'],
  ['the question itself', (question) => question],
  ['an old reply of the holder', (_question, key) => seal(key, `reply:${'00'.repeat(12)}`, { reply: [] })],
])('a program on the holder’s port learns nothing, and is not believed when it sends %s', async (_name, reply) => {
  const { store, admin, approve } = await openQueue()
  const token = 'cd'.repeat(32)
  const heard = []
  const impostor = createServer({ allowHalfOpen: true }, async (socket) => {
    const question = await buffer(socket.iterator({ destroyOnReturn: false }))
    heard.push(question.toString('latin1'), question.toString('hex'))
    socket.end(reply(question, Buffer.from(token, 'hex')))
  })
  await once(impostor.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => impostor.close())
  await store.change(() =>
    store.vault.set(`channel:${store.presence.enter()}`, { port: impostor.address().port, token }),
  )

  expect(await listApprovals(admin, {})).toEqual({ data: [], unreachable: 1 })
  await expect(showApproval(admin, { id: 'apr_1' })).rejects.toMatchObject({ code: 'unavailable' })
  await expect(approve('apr_1')).rejects.toMatchObject({ code: 'unavailable' })
  expect(heard).toHaveLength(6)
  expect(heard.join()).not.toMatch(new RegExp(`${token}|apr_1|approved|tester`))
})

test('the channel of a dead process is not asked, and is swept', async () => {
  const { store, ask, waiting } = await openQueue()
  await store.change(() => store.vault.set('channel:proc_dead', { port: 0, token: '' }))
  expect(liveChannels(store)).toEqual([])
  void ask()
  await waiting()
  expect(store.vault.owners('channel:')).toEqual([`channel:${store.presence.enter()}`])
})
