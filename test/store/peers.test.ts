import { once } from 'node:events'
import { createServer } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test, vi } from 'vitest'
import { ANNOUNCEMENTS } from '../../src/store/peers/presence.ts'
import { seal } from '../../src/store/vault/sealing.ts'
import { ON_POSTGRES, storedBytes } from '../support/home.ts'
import { hold } from './calls.ts'
import { newHome } from './fixture.ts'

const ECHO = { name: 'echo' }

async function twoProcesses() {
  const { home, open } = newHome()
  const [asker, other] = [await open(), await open({ SABLE_NODE_ID: 'other' })]
  const handler = vi.fn((request) => request.repeat(50_000))
  other.peers.answer(ECHO, handler)
  await other.peers.announce('serve')
  const announcements = asker.documents(ANNOUNCEMENTS)
  const reannounce = (changes) => announcements.update(other.presence.id, (known) => ({ ...known, ...changes }))
  return { home, open, asker, other, handler, announcements, reannounce }
}

test('a long reply arrives whole from a live process, and never reaches the store', async () => {
  const { home, asker, other } = await twoProcesses()
  const process = { id: other.presence.id, node_id: 'other', command: 'serve' }
  expect(await asker.presence.list()).toMatchObject([process])
  const asked = await asker.peers.askAll(ECHO, 'private-')
  expect(asked).toMatchObject({ replies: [{ process, reply: 'private-'.repeat(50_000) }], silent: [] })
  expect(await asker.peers.askAll({ name: 'unanswered' }, 1)).toEqual({ replies: [], silent: [] })
  expect(storedBytes(home.path).includes('private-')).toBe(false)
})

test('a dead process is not asked, and is forgotten', async () => {
  const { asker, other, announcements } = await twoProcesses()
  await other.close()
  expect(await asker.peers.ask(other.presence.id, ECHO, 'a')).toBeUndefined()
  await asker.peers.announce('run')
  expect((await announcements.list()).map(({ key }) => key)).toEqual([asker.presence.id])
})

test('a request without the token is not handled', async () => {
  const { asker, other, handler, reannounce } = await twoProcesses()
  await reannounce({ token: 'ab'.repeat(32) })
  await expect(asker.peers.ask(other.presence.id, ECHO, 'a')).rejects.toThrow(/does not answer/)
  expect(handler).not.toHaveBeenCalled()
})

const forged = { handled: true, reply: 'forged' }
test.skipIf(ON_POSTGRES).each([
  ['plain JSON', () => JSON.stringify(forged)],
  ['the request itself', (request) => request],
  ['an old reply', (_request, key) => seal(key, `reply:${'00'.repeat(12)}`, forged)],
])('a program on a process’s port learns nothing, and is not believed when it sends %s', async (_, reply) => {
  const { asker, other, reannounce } = await twoProcesses()
  const token = 'cd'.repeat(32)
  const heard = []
  const impostor = createServer({ allowHalfOpen: true }, async (socket) => {
    const request = await buffer(socket.iterator({ destroyOnReturn: false }))
    heard.push(request.toString('latin1'), request.toString('hex'))
    socket.end(reply(request, Buffer.from(token, 'hex')))
  })
  await once(impostor.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => impostor.close())
  await reannounce({ token, address: { port: impostor.address().port } })
  expect(await asker.peers.askAll(ECHO, 'private')).toMatchObject({ replies: [], silent: [{ id: other.presence.id }] })
  expect(heard).toHaveLength(2)
  expect(heard.join()).not.toMatch(new RegExp(`${token}|private|echo`))
})

test('a lock is held by one process at a time, and ends with its holder', async () => {
  const { asker, other } = await twoProcesses()
  const steps = []
  const work = async () => {
    steps.push('in')
    await sleep(30)
    steps.push('out')
  }
  await Promise.all([asker, other, asker, other].map(({ locks }) => locks.hold('refresh', 20_000, work)))
  expect(steps.join()).toBe('in,out,in,out,in,out,in,out')

  await new Promise((held) => other.locks.hold('refresh', 3_600_000, () => new Promise(held)))
  await other.close()
  expect(await asker.locks.hold('refresh', 3_600_000, async () => 'taken over')).toBe('taken over')
})

test("whoever settles a dead process's holds appends the records that it owed, once", async () => {
  const { open, asker, other } = await twoProcesses()
  const approval = (approval_id, decision) => ({ kind: 'approval', approval_id, args_fp: 'a', decision }) as const
  for (const id of ['open', 'decided'])
    await other.ledger.record(approval(id, 'requested'), { owes: { id, event: approval(id, 'withdrawn') } })
  await other.ledger.record(approval('decided', 'denied'), { settles: 'decided' })
  await hold(other, { person_id: 'per_a', extras: { labels: ['private'] } })
  const third = await open({ SABLE_NODE_ID: 'third' })
  await other.close()
  await Promise.all([asker.ledger.recover(), third.ledger.recover()])

  const closing = (await asker.records.list({})).filter(({ node_id }) => node_id !== 'other')
  expect(closing.toSorted((a, b) => a.kind.localeCompare(b.kind))).toMatchObject([
    { approval_id: 'open', decision: 'withdrawn' },
    { status: 'interrupted', cost_micro_usd: 100, person_id: 'per_a', labels: ['private'] },
  ])
})
