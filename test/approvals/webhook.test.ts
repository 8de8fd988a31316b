import { createHmac } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, test, vi } from 'vitest'
import { editApprovalSettings } from '../../src/admin/approvals/settings.ts'
import { notify } from '../../src/gateway/approvals/webhook.ts'
import { until } from '../support/wait.ts'
import { AGENTFILE_GATE, openQueue } from './queue-fixture.ts'

const SECRET = 'a-secret-of-some-length'

async function receiver(answer = (response) => response.end('{"decision":"approved"}')) {
  const received = []
  const server = createServer(async (request, response) => {
    received.push({ path: request.url, headers: request.headers, body: await text(request) })
    answer(response)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const first = () => until(() => received[0] ?? Promise.reject(new Error('no notice yet')))
  return { url: `http://127.0.0.1:${server.address().port}/hook/private-topic?x=1`, received, first }
}

async function queueWith(webhook, more = {}) {
  const fixture = await openQueue(more)
  await editApprovalSettings(fixture.admin, { webhook: { secret: SECRET, allow_private: true, ...webhook } })
  return fixture
}

test('a request is announced once, signed and without its arguments, and the answer grants nothing', async () => {
  const { url, received, first } = await receiver()
  const { ask, waiting } = await queueWith({ url }, { times: { hold_seconds: 0 } })
  const call = { args: '{"password":"hunter2"}' }
  await ask(call)
  const { path, headers, body } = await first()
  for (let retry = 0; retry < 5; retry++) expect(await ask(call)).toHaveProperty('pending')
  const [{ id, args_fp }] = await waiting()
  expect(path).toBe('/hook/private-topic?x=1')
  expect(headers['x-sable-signature']).toBe(`sha256=${createHmac('sha256', SECRET).update(body).digest('hex')}`)
  expect(JSON.parse(body)).toMatchObject({
    id,
    tool: 'delete',
    url: `http://127.0.0.1:8787/#/approvals?id=${id}`,
    text: expect.stringContaining(`approvals approve ${id}`),
  })
  expect(JSON.stringify(received)).not.toMatch(new RegExp(`hunter2|password|${args_fp}|${SECRET}`))
  expect(received).toHaveLength(1)
})

test('ntfy gets plain text with invisible characters shown, and its token', async () => {
  const { url, first } = await receiver()
  const { ask } = await queueWith({ url, format: 'ntfy' })
  void ask({ key: { name: 'a\u202e\nb' } })
  const { headers, body } = await first()
  expect(headers).toMatchObject({ authorization: `Bearer ${SECRET}`, title: 'A tool call waits for approval' })
  expect(headers.click).toMatch(/\/#\/approvals\?id=apr_/)
  expect(body).toMatch(/^a\\u202e\\u000ab asks to call delete on files\.\n.*approvals show apr_/)
})

test('a run’s webhooks are told too, and one that hangs holds nothing up', async () => {
  const [home, run] = [await receiver(() => {}), await receiver()]
  const { ask, approve } = await queueWith({ url: home.url }, { options: { agentfile: { webhookUrls: [run.url] } } })
  const call = ask({ gates: [AGENTFILE_GATE] })
  const [{ body, headers }] = await Promise.all([run.first(), home.first()])
  expect(headers).not.toHaveProperty('x-sable-signature')
  await approve(JSON.parse(body).id)
  expect(await call).toMatchObject({ approved_by: 'cli:tester' })
})

test('a notice is sent again, the same, after a failure that may pass, and only while its call waits', async () => {
  const { url, received } = await receiver((response) => response.writeHead(503).end())
  const webhook = { url, format: 'json', secret: SECRET, allow_private: true }
  const onFault = vi.fn()
  const stop = new AbortController()
  const delivery = notify(webhook, { id: 'apr_1' }, { onFault, stop: stop.signal })
  await Promise.all([
    notify(webhook, { id: 'apr_2' }, { isWanted: () => !received.some(({ body }) => body.includes('apr_2')) }),
    until(() => expect(received).toHaveLength(3)),
  ])
  stop.abort()
  await delivery
  expect(received.map(({ body }) => JSON.parse(body).id).sort()).toEqual(['apr_1', 'apr_1', 'apr_2'])
  expect(onFault.mock.calls).toMatchObject([
    [{ message: expect.stringContaining('tried again: it answered HTTP 503') }],
  ])
})

test.each([
  [307, 'it answered with a redirect, and those are not followed'],
  [404, 'it answered HTTP 404'],
])('an answer of %i is reported without the URL, and the call still waits', async (status, cause) => {
  const { url, received } = await receiver((response) => response.writeHead(status, { location: '/next' }).end())
  const faults = []
  const { ask, waiting } = await queueWith({ url }, { options: { onFault: ({ message }) => faults.push(message) } })
  void ask()
  const sentence = `The approval webhook failed: ${cause}. The call still waits; see "sablegw approvals list".`
  await until(() => expect(faults).toEqual([sentence]))
  await waiting(1)
  expect(received).toHaveLength(1)
})

test.each([
  ['https:', '10.0.0.1', false, 'loopback or private'],
  ['https:', '169.254.0.1', true, 'never dialled'],
  ['http:', '93.184.216.34', true, 'needs https'],
])('%s to a name that resolves to %s is not dialled', async (scheme, address, allow_private, cause) => {
  const network = { resolve: async () => [{ address, family: 4 }], connect: vi.fn().mockRejectedValue(new Error()) }
  const webhook = { url: `${scheme}//hooks.invalid/x`, format: 'json', secret: SECRET, allow_private }
  const onFault = vi.fn()
  await notify(webhook, { id: 'apr_1' }, { network, onFault })
  expect(onFault.mock.calls).toMatchObject([[{ message: expect.stringContaining(cause) }]])
  expect(network.connect).not.toHaveBeenCalled()
})
