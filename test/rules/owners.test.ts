import { expect, test } from 'vitest'
import { approveCall, listApprovals } from '../../src/admin/approvals/operations.ts'
import { editApprovalSettings } from '../../src/admin/approvals/settings.ts'
import { listKeys } from '../../src/admin/keys/list.ts'
import { createKey, revokeKey, rotateKey, showKey } from '../../src/admin/keys/operations.ts'
import { addPerson, removePerson } from '../../src/admin/people/operations.ts'
import { createPolicy, removePolicy } from '../../src/admin/policies/operations.ts'
import { startGateway } from '../gateway/fixture.ts'

async function personOn(site, name: string, fields: object) {
  const { id, role } = await site.run(addPerson, { name, role: 'member', ...fields })
  return (operation, input) =>
    operation({ store: site.store, actor: name, isLocal: false, person: { id, name, role } }, input)
}

test("a person's policy and budget bound all their keys together, which end with them", async () => {
  const site = await startGateway()
  await site.run(createPolicy, { name: 'readers', allowed_tools: ['echo'] })
  const ann = await personOn(site, 'ann', { policy_id: 'readers', budget_micro_usd: 100 })
  const one = site.callerWith((await ann(createKey, { name: 'one', allowed_tools: ['*'] })).key)
  const two = site.callerWith((await ann(createKey, { name: 'two', budget_micro_usd: 1e6 })).key)
  const codes = [await one.call('add'), await one.call('echo'), await two.call('echo')].map(({ code }) => code)
  expect(codes).toEqual(['policy_denied', undefined, 'budget_exceeded'])
  await expect(site.run(removePolicy, { id: 'readers' })).rejects.toThrow('ann has this policy')
  await site.run(removePerson, { id: 'ann' })
  expect([(await one.call('echo')).code, site.upstream.calls().length]).toEqual(['key_revoked', 1])
})

test("to a member, another's key does not exist", async () => {
  const site = await startGateway()
  const ann = await personOn(site, 'ann', { budget_micro_usd: 100 })
  await ann(createKey, { name: 'own' })
  expect((await ann(listKeys, { all: true })).data).toMatchObject([{ name: 'own', owner_name: 'ann' }])
  for (const operation of [showKey, revokeKey, rotateKey]) {
    for (const id of [site.agent.id, 'agent-1'])
      await expect(ann(operation, { id })).rejects.toMatchObject({ code: 'not_found' })
  }
  const bob = await personOn(site, 'bob', {})
  await expect(ann(createKey, { name: 'k', owner: 'bob' })).rejects.toMatchObject({ code: 'forbidden' })
  await expect(bob(createKey, { name: 'k' })).rejects.toThrow('no policy, budget or servers')
})

test("an approver decides others' calls, and never their own keys'", async () => {
  const site = await startGateway({ server: { require_approval_for: ['echo'] } })
  await site.run(editApprovalSettings, { hold_seconds: 0 })
  const ann = await personOn(site, 'ann', { role: 'approver' })
  await (await site.newKey({ owner: 'ann' })).call('echo')
  await site.agent.call('echo')
  const [own, other] = (await ann(listApprovals, {})).data
  await expect(ann(approveCall, { id: own.id })).rejects.toMatchObject({ code: 'forbidden' })
  await ann(approveCall, { id: other.id })
  expect((await site.agent.call('echo')).receipt.approval.approved_by).toBe('ann')
})

test('a member makes or rotates 500 keys a day', async () => {
  const site = await startGateway()
  const ann = await personOn(site, 'ann', { budget_micro_usd: 100 })
  await ann(createKey, { name: 'own' })
  const counts = site.store.documents({ name: 'secrets-made' })
  await counts.put((await counts.list())[0].key, 499)
  await ann(rotateKey, { id: 'own' })
  await expect(ann(createKey, { name: 'more' })).rejects.toThrow('500 keys a day')
})
