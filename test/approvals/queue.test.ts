import { afterEach, describe, expect, test, vi } from 'vitest'
import { ApprovalQueue } from '../../src/gateway/approvals/queue.ts'
import { MAX_WAITING_CALLS } from '../../src/gateway/approvals/quota.ts'
import { Refusal } from '../../src/policy/refusal.ts'
import { until } from '../support/wait.ts'
import { AGENTFILE_GATE, CANCELLED, openQueue } from './queue-fixture.ts'

const NO_HOLD = { times: { hold_seconds: 0 } }
const PENDING = { pending: expect.stringMatching(/pending.*Retry the same call/) }

function moveClock(seconds) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + seconds * 1000 })
}
afterEach(() => vi.useRealTimers())

describe('an approval', () => {
  test('releases the held call, after its signed record is written', async () => {
    const { ask, waiting, approve, records } = await openQueue()
    const call = ask({ runId: 'run_7' })
    const seenAtRelease = call.then(records)
    const [{ id, args_fp }] = await waiting()
    const { decided_at } = await approve(id)
    expect(await call).toEqual({ id, approved_by: 'cli:tester', approved_at: decided_at })
    const subjects = { approval_id: id, args_fp, key_id: 'key_1', server_id: 'mcp_1', tool: 'delete', run_id: 'run_7' }
    expect(await seenAtRelease).toMatchObject([
      { ...subjects, decision: 'requested' },
      { ...subjects, decision: 'approved', decided_by: 'cli:tester', signature: expect.any(String) },
    ])
  })

  test('does not answer a later identical call', async () => {
    const { ask, waiting, approve, setTimes } = await openQueue()
    const call = ask()
    const [{ id }] = await waiting()
    await approve(id)
    await call
    await setTimes({ hold_seconds: 0 })
    expect(await ask()).toEqual(PENDING)
    await expect(approve(id)).rejects.toMatchObject({ code: 'not_found' })
  })

  test('releases one of two identical held calls, and the other asks afresh', async () => {
    const { ask, waiting, approve, deny } = await openQueue()
    const [first, second] = [ask(), ask()]
    const [{ id }] = await waiting()
    await approve(id)
    expect(await first).toMatchObject({ id })
    const [again] = await waiting()
    expect(again.id).not.toBe(id)
    await deny(again.id)
    expect(await second).toMatchObject({ code: 'approval_denied' })
  })

  test('after the hold, serves one retry of this key, server, tool and arguments only', async () => {
    const { ask, waiting, approve } = await openQueue(NO_HOLD)
    const args = '{"id":9007199254740993,"force":true}'
    expect(await ask({ args })).toEqual(PENDING)
    const [{ id }] = await waiting()
    await approve(id)
    const others = [{ key: { id: 'key_2' } }, { server: { id: 'mcp_2' } }, { tool: 'Delete' }]
    for (const other of [...others, { args: args.replace('993', '992') }]) {
      expect(await ask({ args, ...other })).toEqual(PENDING)
    }
    const retries = [ask({ args: '{ "force": true, "id": 9007199254740993 }' }), ask({ args })]
    expect(await Promise.all(retries)).toMatchObject([{ id }, PENDING])
  })

  test('lapses when no retry comes in time', async () => {
    const { ask, waiting, approve } = await openQueue(NO_HOLD)
    await ask()
    await approve((await waiting())[0].id)
    moveClock(301)
    expect(await ask()).toEqual(PENDING)
  })

  test('is gone after a restart', async () => {
    const { ask, waiting, approve, queue, store } = await openQueue(NO_HOLD)
    await ask()
    await approve((await waiting())[0].id)
    await queue.close()
    const restarted = new ApprovalQueue(store)
    vi.spyOn(queue, 'ask').mockImplementation((call) => restarted.ask(call))
    expect(await ask()).toEqual(PENDING)
    await restarted.close()
  })

  test('releases nothing when its record cannot be written', async () => {
    const { ask, waiting, approve, store, setTimes } = await openQueue()
    const call = ask()
    const [{ id }] = await waiting()
    vi.spyOn(store.ledger, 'record').mockRejectedValueOnce(new Error('disk full'))
    await expect(approve(id)).rejects.toThrow('could not be recorded')
    expect(await call).toMatchObject({ code: 'ledger_unavailable' })
    await setTimes({ hold_seconds: 0 })
    expect(await ask()).toEqual(PENDING)
  })

  test('and a denial that race give one decision and one record', async () => {
    const { ask, waiting, queue, decisions } = await openQueue()
    const call = ask()
    const [{ id }] = await waiting()
    const replies = await Promise.all([
      queue.decide(id, { decision: 'denied', decided_by: 'api' }),
      queue.decide(id, { decision: 'approved', decided_by: 'api' }),
    ])
    // Each reads the store first, so either may win.
    const [{ decision }, ...others] = replies.filter(Boolean)
    expect(others).toEqual([])
    expect(await call).toMatchObject(decision === 'denied' ? { code: 'approval_denied' } : { id, approved_by: 'api' })
    expect(await decisions()).toEqual(['requested', decision])
  })
})

describe('without an approval', () => {
  test('retries join one request, and the retry hears of a denial', async () => {
    const { ask, waiting, deny, decisions } = await openQueue(NO_HOLD)
    for (let retry = 0; retry < 50; retry++) expect(await ask()).toEqual(PENDING)
    await deny((await waiting())[0].id)
    expect(await ask()).toMatchObject({ code: 'approval_denied', message: expect.stringContaining('A person denied') })
    expect(await decisions()).toEqual(['requested', 'denied'])
  })

  test('a time-out is a denial, for the held call and for a retry', async () => {
    const { ask, setTimes, decisions } = await openQueue({ times: { decide_seconds: 0.05 } })
    const timedOut = { code: 'approval_denied', message: expect.stringContaining('Nobody approved') }
    expect(await ask()).toMatchObject(timedOut)
    await setTimes({ hold_seconds: 0 })
    expect(await ask()).toEqual(PENDING)
    await until(async () => expect(await decisions()).toEqual(['requested', 'expired', 'requested', 'expired']))
    expect(await ask()).toMatchObject(timedOut)
  })

  test('a request cannot be approved past its time, though the machine slept through the timer', async () => {
    const { ask, waiting, approve } = await openQueue()
    const call = ask()
    const [{ id }] = await waiting()
    moveClock(301)
    await expect(approve(id)).rejects.toMatchObject({ code: 'not_found' })
    expect(await call).toMatchObject({ code: 'approval_denied' })
  })

  test('a request is withdrawn when its last call is cancelled', async () => {
    const { ask, waiting, decisions } = await openQueue()
    const calls = [ask(), ask()]
    calls[0].cancel()
    await waiting(1)
    calls[1].cancel()
    expect(await Promise.all(calls)).toEqual([CANCELLED, CANCELLED])
    await waiting(0)
    await until(async () => expect(await decisions()).toEqual(['requested', 'withdrawn']))
  })

  test('a call cancelled while its approval is written leaves no approval behind', async () => {
    const { ask, waiting, queue, setTimes, store } = await openQueue()
    const call = ask()
    const [{ id }] = await waiting()
    const record = store.ledger.record.bind(store.ledger)
    vi.spyOn(store.ledger, 'record').mockImplementationOnce((...written) => {
      call.cancel()
      return record(...written)
    })
    await queue.decide(id, { decision: 'approved', decided_by: 'api' })
    expect(await call).toBe(CANCELLED)
    await setTimes({ hold_seconds: 0 })
    expect(await ask()).toEqual(PENDING)
  })

  test('closing withdraws what waits', async () => {
    const { ask, queue, decisions } = await openQueue()
    const call = ask()
    await queue.close()
    expect([await call, await ask()]).toMatchObject([{ code: 'interrupted' }, { code: 'interrupted' }])
    expect(await decisions()).toEqual(['requested', 'withdrawn'])
  })
})

describe('the bounds of a root key', () => {
  const REFUSED = { code: 'rate_limited' }

  test('cover its delegated keys and identical calls, and spare other keys', async () => {
    const { ask, waiting } = await openQueue()
    for (let n = 0; n < MAX_WAITING_CALLS; n++) void ask({ key: { id: `key_child${n % 2}` } })
    expect(await ask({ key: { id: 'key_child0' } })).toMatchObject(REFUSED)
    expect(await ask()).toMatchObject(REFUSED)
    void ask({ key: { id: 'key_2', root_id: 'key_2' } })
    await waiting(3)
  })

  test('cover bytes', async () => {
    const { ask, waiting } = await openQueue(NO_HOLD)
    const large = (letter) => ({ args: `{"text":"${letter.repeat(9 << 20)}"}` })
    expect(await ask(large('a'))).toEqual(PENDING)
    expect(await ask(large('b'))).toMatchObject({ ...REFUSED, message: expect.stringContaining('16 MiB') })
    expect(await ask(large('a'))).toEqual(PENDING)
    await waiting(1)
  })

  test.each(['cancelled', 'key_expired'])('stop a loop of requests that end as %s for five minutes', async (code) => {
    const { ask, waiting, decisions } = await openQueue()
    for (let n = 0; n < 200; n++) ask({ args: `{"n":${n}}` }).cancel(new Refusal(code, 'Gone.'))
    expect(await ask()).toMatchObject(REFUSED)
    await until(async () => expect(await decisions()).toHaveLength(2 * MAX_WAITING_CALLS))
    moveClock(301)
    void ask()
    await waiting(1)
  })
})

describe('in a run', () => {
  test('a call that the operator gates too has the home’s times, and does not proceed', async () => {
    const afterTimeout = vi.fn()
    const options = { agentfile: { decideSeconds: 1e9, onTimeout: 'proceed', afterTimeout } }
    const { ask } = await openQueue({ options, times: { decide_seconds: 0.02 } })
    const gates = [AGENTFILE_GATE, { ...AGENTFILE_GATE, isAgentfiles: false }]
    expect(await ask({ gates })).toMatchObject({ code: 'approval_denied' })
    expect(afterTimeout).not.toHaveBeenCalled()
  })

  test('a call is held past the home’s hold, even for longer than a timer can count', async () => {
    const options = { agentfile: { decideSeconds: 1e9, onTimeout: 'proceed' } }
    const { ask, waiting, deny } = await openQueue({ ...NO_HOLD, options })
    const call = ask({ gates: [AGENTFILE_GATE] })
    await deny((await waiting())[0].id)
    expect(await call).toMatchObject({ code: 'approval_denied' })
  })

  test.each([
    ['deny', { code: 'approval_denied' }],
    ['proceed', { approved_by: 'nobody (timed out)' }],
  ])('a time-out under %s is recorded as expired and reported', async (onTimeout, outcome) => {
    const afterTimeout = vi.fn()
    const { ask, decisions } = await openQueue({
      options: { agentfile: { decideSeconds: 0.02, onTimeout, afterTimeout } },
    })
    expect(await ask({ gates: [AGENTFILE_GATE] })).toMatchObject(outcome)
    expect(await decisions()).toEqual(['requested', 'expired'])
    expect(afterTimeout.mock.calls).toMatchObject([[{ tool: 'delete', server_name: 'files' }]])
  })
})
