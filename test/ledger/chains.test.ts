import { expect, test, vi } from 'vitest'
import { exported, siteForEachTest } from './site.ts'

const site = siteForEachTest()
const HOUR = 3_600_000
const iso = (time: number) => new Date(time).toISOString()

/** One refusal at each time, by each node in turn. */
function refusals(times: number[], nodes: (string | undefined)[] = [undefined]) {
  vi.useFakeTimers({ toFake: ['Date'] })
  const refusal = { kind: 'mcp_refusal', event: 'mcp_tool_blocked', code: 'policy_denied', reason: 'No.' } as const
  return site.withStore(async (store) => {
    const { id: server_id } = await store.servers.resolve('demo')
    for (const [index, time] of times.entries()) {
      vi.setSystemTime(time)
      const about = { tool: `t${index}`, key_id: 'key_a', server_id, run_id: 'r' }
      await store.change(({ record }) => record({ ...refusal, ...about }, nodes[index % nodes.length]))
    }
  })
}

const tools = (records) => records.flatMap(({ tool }) => tool ?? []).join(' ')
const hoursFromNow = (...hours: number[]) => hours.map((hour) => Date.now() + hour * HOUR)

test('several chains read as one ledger, page by page and when polled', async () => {
  await refusals(hoursFromNow(1, 2, 3, 4, 5, 6, 7), ['a', 'b', 'b'])
  const list = (flags = '') => site.do(`receipts list --kind mcp_refusal --limit 3${flags}`)
  const first = await list()
  const second = await list(` --before ${first.next_before}`)
  const third = await list(` --before ${second.next_before}`)
  expect([first, second, third].map(({ data }) => tools(data))).toEqual(['t6 t5 t4', 't3 t2 t1', 't0'])
  expect(third).toMatchObject({ has_more: false, next_before: null })

  // A node that joins later, with a slow clock, is not missed.
  await refusals(hoursFromNow(-5, 1), ['c', 'a'])
  const news = await list(` --after ${first.next_after}`)
  expect(news.data.map(({ node_id }) => node_id)).toEqual(['c', 'a'])
  expect((await list(` --after ${news.next_after}`)).data).toEqual([])

  expect((await site.do('receipts show b:2')).receipt).toMatchObject({ tool: 't2' })
  expect((await site.do(`receipts show ${first.data[1].request_id}`)).receipt).toEqual(first.data[1])
  await expect(site.do('receipts show 1')).rejects.toThrow(/Several nodes/)
  expect(tools((await list(' --node b --before 3')).data)).toBe('t2 t1')
  expect((await site.do('usage')).total.refusals).toBe(9)
})

test('several chains are exported, pruned, backed up and restored together', async () => {
  const times = hoursFromNow(1, 2, 3, 4)
  await refusals(times, ['a', 'b'])
  expect((await site.do(`prune --before ${iso(times[2])}`)).chains).toHaveLength(3)
  expect(tools(await site.verified('mcp_refusal'))).toBe('t2 t3')
  expect((await site.do('runs')).data).toMatchObject([{ id: 'r', refusals: 4, pruned: 'some' }])

  await site.do('backup ./b')
  await refusals(hoursFromNow(1, 2), ['a', 'later'])
  await site.do('restore ./b')
  const forks = (await site.verified('restore')).slice(1)
  expect(forks).toMatchObject([
    { node_id: 'a', backup_seq: 3, abandoned_seq: 4 },
    { node_id: 'b', backup_seq: 3, abandoned_seq: 3 },
    { node_id: 'later', backup_seq: 0, abandoned_seq: 1 },
  ])

  await site.do('receipts export -o ./all.jsonl')
  const { text } = await site.withStore(exported)
  const input = text.replace(/^.*"node_id":"b".*\n/gm, '')
  expect(await site.run('receipts verify - --complete', { input })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('node "b" was left out'),
  })
})

test('an export of a date range is exact, names its ids, and shows a row deleted from the store', async () => {
  // The third was made while the clock was a year ahead.
  const times = hoursFromNow(1, 2, 9000, 3, 4, 5)
  await refusals(times)
  const range = (since = times[1], until = times[5]) => site.withStore((store) => exported(store, { since, until }))
  const { verdict, records, header } = await range()
  expect(tools(records)).toBe('t1 t3 t4')
  expect(verdict).toMatchObject({ outcome: 'intact', completeness: 'range' })
  expect(header.names).toEqual({ [records[0].server_id]: 'demo' })
  expect(tools((await range(times[1] + 1, times[5] + 1)).records)).toBe('t3 t4 t5')
  for (const [since, until] of [
    [0, 1],
    [times[3] + 1, times[4]],
    [times[2] + 1, times[2] + 2],
    [0, times[2] + 1],
  ]) {
    expect((await range(since, until)).verdict).toMatchObject({ outcome: 'intact', completeness: 'range' })
  }

  await site.do(`prune --before ${iso(times[1])}`)
  expect((await range()).verdict).toMatchObject({ outcome: 'intact', pruned_through: null })
  expect((await range(times[0])).verdict).toMatchObject({ outcome: 'intact', pruned_through: records[0].seq - 1 })

  await site.sql("DELETE FROM records WHERE tool = 't4'")
  expect((await range()).verdict).toMatchObject({
    outcome: 'broken',
    message: expect.stringContaining(`Record ${records[2].seq} is missing`),
  })
})

test('a record from a clock that was ahead is found, counted, and no obstacle to a prune', async () => {
  const times = hoursFromNow(1, 9000, 2, 3, 4)
  await refusals(times)
  for (const record of await site.verified('mcp_refusal')) {
    expect((await site.do(`receipts show ${record.request_id}`)).receipt).toEqual(record)
  }
  await site.do(`prune --before ${iso(times[4])}`)
  expect(tools(await site.verified('mcp_refusal'))).toBe('t4')
  expect((await site.do('usage')).total.refusals).toBe(5)
})

test('an age that reaches into a pruned hour is answered, and an exact time there is refused', async () => {
  const halfPast = (Math.floor(Date.now() / HOUR) + 2.5) * HOUR
  await refusals([halfPast])
  vi.setSystemTime(halfPast + 24 * HOUR)
  await site.do('prune --before 1h')
  expect((await site.do('usage --since 24h')).total.refusals).toBe(1)
  await expect(site.do(`usage --since ${iso(halfPast)}`)).rejects.toThrow(/were pruned/)
})

test('records from a clock that is behind never take newer ones with them in a prune', async () => {
  const [soon, later] = hoursFromNow(1, 2)
  await refusals([soon, HOUR, 2 * HOUR, 9 * HOUR])
  expect(await site.do('prune --before 1h')).toMatchObject({ count: 0 })
  vi.setSystemTime(later)
  await site.do(`prune --before ${iso(soon)}`)
  expect(tools(await site.verified('mcp_refusal'))).toBe('t0 t1 t2 t3')
})
