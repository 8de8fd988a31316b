import { expect, test } from 'vitest'
import { text } from '../support/upstream.ts'
import { modern, PRICE, skipAhead, startGateway } from './fixture.ts'

const ASKING = { resultType: 'input_required', inputRequests: { q: { method: 'elicitation/create' } } }
const FIRST = { name: 'echo', arguments: { a: 1, b: 2 } }
const NEXT = { ...FIRST, requestState: 'state', inputResponses: { q: { action: 'accept' } } }
const costOf = async (caller, params) => (await caller.send(...modern('tools/call', params))).receipt.cost_micro_usd

/** Makes a call that the server answers with a question. */
async function startAsked({ asking = { ...ASKING, requestState: 'state' }, ...options } = {}) {
  const home = await startGateway(options)
  void home.upstream.next().then((seen) => seen.reply(asking))
  const answer = await home.agent.send(...modern('tools/call', FIRST))
  expect(answer).toMatchObject({ json: { result: asking }, receipt: { status: 'ok', cost_micro_usd: PRICE } })
  return home
}

test('a true continuation has a receipt and is free, even with the budget spent and after a restart', async () => {
  const { agent, upstream, restart, callerWith, spent } = await startAsked({ key: { budget_micro_usd: PRICE } })
  await restart()
  const answer = await callerWith(agent.secret).send(...modern('tools/call', { ...NEXT, arguments: { b: 2, a: 1 } }))
  expect(answer).toMatchObject({ json: { result: text('ran echo') }, receipt: { status: 'ok', cost_micro_usd: 0 } })
  expect(upstream.calls()[1].message.params).toMatchObject(NEXT)
  expect(await spent()).toBe(PRICE)
})

test('a question with no state is continued by its responses alone', async () => {
  const { agent } = await startAsked({ asking: ASKING })
  expect(await costOf(agent, FIRST)).toBe(PRICE)
  expect(await costOf(agent, { ...NEXT, requestState: undefined })).toBe(0)
})

test.each([
  ['another state', { requestState: 'forged' }],
  ['no state', { requestState: undefined }],
  ['other arguments', { arguments: { a: 1, b: 3 } }],
  ['another tool', { name: 'add' }],
])('one with %s is a new call, and leaves the true one free', async (_name, forged) => {
  const { agent } = await startAsked()
  expect(await costOf(agent, { ...NEXT, ...forged })).toBe(PRICE)
  expect(await costOf(agent, NEXT)).toBe(0)
})

test('one by another key, or over an hour later, is a new call', async () => {
  const { agent, newKey } = await startAsked()
  expect(await costOf(await newKey(), NEXT)).toBe(PRICE)
  skipAhead(3_601_000)
  expect(await costOf(agent, NEXT)).toBe(PRICE)
})

test('of five copies sent at once, one is free', async () => {
  const { agent } = await startAsked()
  const costs = await Promise.all(Array.from({ length: 5 }, () => costOf(agent, NEXT)))
  expect(costs.sort()).toEqual([0, PRICE, PRICE, PRICE, PRICE])
})

test('a continuation is decided by the rules as they are now', async () => {
  const { agent, editServer, upstream } = await startAsked()
  await editServer({ allowed_tools: ['add'] })
  expect((await agent.send(...modern('tools/call', NEXT))).code).toBe('policy_denied')
  expect(upstream.calls()).toHaveLength(1)
})

test('one price buys 16 further rounds', async () => {
  const { agent, upstream } = await startAsked()
  upstream.on['tools/call'] = (seen) => seen.reply({ ...ASKING, requestState: 'state' })
  for (let round = 1; round <= 16; round++) expect(await costOf(agent, NEXT)).toBe(0)
  expect(await costOf(agent, NEXT)).toBe(PRICE)
})
