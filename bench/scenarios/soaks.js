import assert, { AssertionError } from 'node:assert'
import { setTimeout as sleep } from 'node:timers/promises'
import { psql, startDatabase } from '../../test/postgres/database.js'
import { FAULTS } from '../mock/payloads.js'
import { cleanUp } from '../processes.js'
import { absolute, figure, median, relative } from '../rows.js'
import { Sablegw } from '../systems/sablegw.js'
import { startUpstream } from '../systems/upstream.js'
import { loops, TrackedLoad } from '../tracked-load.js'

const KILLS = 50

/** With --postgres, every command and `serve` get a durable database of their own. */
const onChosenEngine = (scenario) => async (settings) => {
  if (!settings.postgres) return scenario(settings)
  const database = await startDatabase()
  try {
    const command = ['env', `SABLE_DATABASE_URL=${database.url}`, ...settings.command]
    const rows = await scenario({ ...settings, command, profileFlags: [], database })
    return rows.map((row) => ({ ...row, label: `${row.label}, on PostgreSQL` }))
  } finally {
    await cleanUp().finally(() => database.remove())
  }
}

export const crash = onChosenEngine(survivesKills)
export const soak = onChosenEngine(staysLevel)

/** On PostgreSQL a process counts as dead only after a grace period. */
async function awaitSettlement({ url }) {
  for (const end = Date.now() + 10_000; psql(url, 'SELECT count(*) FROM holds') !== '0'; await sleep(250))
    assert(Date.now() < end, "A dead node's calls were not settled within 10 s")
}

async function survivesKills(settings) {
  const upstream = await startUpstream()
  const gateway = await Sablegw.start(settings, upstream)
  const load = new TrackedLoad(gateway)
  // The second budget runs out along the way, so that kills land while its last holds are open.
  const [ample, tight] = [await load.createKey('ample', 1000), await load.createKey('tight', 0.03)]
  let refusals = 0
  for (let kills = 0; kills < KILLS; kills++) {
    let alive = true
    const kill = async () => {
      await sleep(150 + ((kills * 37) % 200))
      alive = false
      await gateway.server.stop('SIGKILL')
    }
    const call = async (index) => {
      try {
        const error = await load.call((index < 4 ? tight : ample).key, ['small', 'sse', 'small', 'slow'][index % 4])
        if (error) assert.equal(error.code, 'budget_exceeded', error.message)
        if (error) refusals++
      } catch (error) {
        if (alive || error instanceof AssertionError) throw error
      }
    }
    await Promise.all([kill(), loops(32, () => alive, call)])
    await gateway.serve()
  }
  // An answer shows that the last start has finished recovering.
  await load.call(ample.key, 'small')
  if (settings.database) await awaitSettlement(settings.database)
  const statuses = await load.audit(upstream, [ample, tight])
  assert(refusals > 0, 'The tight budget never ran out, so overspending was not put to the test')
  const note = `nothing lost or overspent: ${statuses.join(', ')}, ${refusals} over budget`
  return [absolute('Kills under load survived', '', { sablegw: KILLS }, { atLeast: [KILLS], note })]
}

const MIX = [
  ...Array(40).fill('small'),
  'sse',
  'sse',
  'text',
  'nested',
  'progress',
  'slow',
  'hang-up',
  'denied',
  ...FAULTS,
]

async function staysLevel(settings) {
  const upstream = await startUpstream()
  const gateway = await Sablegw.start(settings, upstream)
  const load = new TrackedLoad(gateway)
  const agent = await load.createKey('agent', 100_000)
  const step = async () => {
    const tool = MIX[load.calls % MIX.length]
    if (tool === 'hang-up') return hangUp(load, agent.key)
    const error = await load.call(agent.key, tool)
    assert.equal(Boolean(error), tool === 'denied' || FAULTS.includes(tool), `${tool}: ${error?.message ?? 'no error'}`)
  }
  const memory = []
  const handles = []
  for (let tenth = 0; tenth < 10; tenth++) {
    const samples = []
    const end = Date.now() + settings.soakSeconds * 100
    const going = () => Date.now() < end
    await Promise.all([
      loops(32, going, step),
      loops(1, going, () => sleep(100, samples.push(gateway.server.memory()))),
    ])
    memory.push(median(samples))
    // Calls whose callers hung up are still running.
    await sleep(500)
    handles.push(gateway.server.handles())
  }
  const statuses = await load.audit(upstream, [agent])
  const note = `${figure(settings.soakSeconds)} s, and the ledger adds up: ${statuses.join(', ')}`
  return [
    relative('Soak: memory at the end, against the third tenth', 'MB', { sablegw: memory[9] }, memory[2], {
      atMost: [1.15],
      note,
    }),
    // Idle connections are pooled on both sides, so the count wanders; a leak would grow with the calls.
    relative('Soak: handles at the end, against the third tenth', '', { sablegw: handles[9] }, handles[2], {
      atMost: [1.25],
    }),
  ]
}

async function hangUp(load, key) {
  try {
    await load.call(key, 'slow', { signal: AbortSignal.timeout(load.calls % 100) })
  } catch (error) {
    if (error.name !== 'TimeoutError') throw error
  }
}
