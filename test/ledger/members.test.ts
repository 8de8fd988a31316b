import { beforeEach, expect, test } from 'vitest'
import { listFilterChoices } from '../../src/admin/ledger/names.ts'
import { listReceipts, showReceipt } from '../../src/admin/ledger/receipts.ts'
import { listRuns } from '../../src/admin/ledger/runs.ts'
import { usage } from '../../src/admin/ledger/usage.ts'
import { downloadExport } from '../../src/http/export-download.ts'
import { NO_LIMITS } from '../../src/policy/spending.ts'
import { newId } from '../../src/store/ids.ts'
import { useApi } from '../admin/api.ts'
import { RpcCaller } from '../support/rpc.ts'

const api = useApi()
const as = {}
const receipts = {}

const inRun = async (key: string, name: string, sable_run_id: string, server = 'mock') =>
  (
    await new RpcCaller(`${api.url}/v1/mcp/servers/${server}`, key).request('tools/call', {
      name,
      _meta: { sable_run_id },
    })
  ).receipt

beforeEach(async () => {
  await api.addServer({ allowed_tools: ['echo'] })
  for (const [name, role] of [
    ['ann', 'member'],
    ['ben', 'approver'],
    ['cat', 'auditor'],
  ]) {
    const person = { id: newId('per'), name, role, created_at: new Date().toISOString(), ended_at: null, email: null }
    await api.store.people.save({ ...person, policy_id: null, server_ids: null, limits: NO_LIMITS })
    as[name] = { store: api.store, actor: name, isLocal: false, person }
    if (role === 'auditor') continue
    const { id, key } = await api.createKey({ name: `${name}-key` })
    await api.store.keys.save({ ...(await api.store.keys.byId(id)), owner_id: person.id })
    receipts[name] = await inRun(key, 'echo', 'shared')
    await inRun(key, 'secret', `only-${name}`)
  }
})

test.each([
  ['ann', 'ben'],
  ['ben', 'ann'],
])('%s sees their own calls, and nothing of those of %s', async (name, other) => {
  const [own, theirs] = [as[name], receipts[other]]
  const answers = [
    await listReceipts(own, {}),
    await listRuns(own, {}),
    await listFilterChoices(own, { of: 'key' }),
    ...(await Promise.all(['key', 'run', 'person', 'server-tool', 'hour'].map((by) => usage(own, { by })))),
  ]
  expect(answers[0].data).toMatchObject([{ code: 'policy_denied' }, receipts[name]])
  expect(answers[1].data).toMatchObject([{ id: `only-${name}` }, { id: 'shared', calls: 1 }])
  for (const { total } of answers.slice(3)) expect(total).toMatchObject({ calls: 1, refusals: 1 })
  expect(JSON.stringify(answers)).not.toMatch(
    new RegExp(`${other}-key|only-${other}|${theirs.key_id}|${theirs.person_id}`),
  )

  expect((await showReceipt(own, { id: receipts[name].request_id })).names[own.person.id]).toBe(name)
  for (const id of [theirs.request_id, `${theirs.seq}`, '1'])
    await expect(showReceipt(own, { id })).rejects.toThrow(/no record/)
  for (const key of [`${other}-key`, theirs.key_id]) await expect(usage(own, { key })).rejects.toThrow(/no key/)
  await expect(listReceipts(own, { person: other })).rejects.toThrow(/your own/)
  await expect(downloadExport(own, {})).rejects.toThrow(/may not/)
})

test('a member cannot learn which other servers there are', async () => {
  await api.addServer({ name: 'payroll' })
  expect((await listFilterChoices(as.ann, { of: 'server' })).data).toMatchObject([{ name: 'mock' }])
  expect(await usage(as.ann, { server: 'payroll' })).toEqual(await usage(as.ann, { server: 'nothing' }))
})

test('an auditor sees everyone, or one person', async () => {
  expect((await usage(as.cat, { by: 'person' })).data.map(({ name }) => name).sort()).toEqual(['ann', 'ben'])
  expect((await listReceipts(as.cat, { person: 'ben', kind: 'mcp_call' })).data).toEqual([receipts.ben])
})
