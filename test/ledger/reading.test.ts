import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { text } from '../support/upstream.ts'
import { jsonLines, Site } from './site.ts'

const FORMULA = '=SUM("A1",2);+1'
const site = new Site()
let gateway: Awaited<ReturnType<Site['home']['serve']>>
let get: (path: string, token?: string) => Promise<Response>
let alice: string
let answers = []

beforeAll(async () => {
  await site.start()
  alice = await site.key('alice')
  gateway = await site.home.serve()
  const [first, second] = [site.caller(gateway, alice), site.caller(gateway, await site.key('bob'))]
  site.upstream.on['tools/call'] = (seen) =>
    seen.reply({ ...text('done'), isError: seen.message.params.name === 'add' })
  answers = [
    await first.call('echo', { message: 'hi' }),
    await first.request('tools/call', { name: 'echo', _meta: { sable_run_id: 'nightly' } }),
    await second.call('add'),
    await second.call(FORMULA),
  ]
  const { token: admin } = await site.do('session')
  get = (path, token = admin) => fetch(gateway.url + path, { headers: { authorization: `Bearer ${token}` } })
})
afterAll(() => site.stop())

test('usage names its rows and adds them up, alike by command and API', async () => {
  const byKey = await site.json('usage')
  expect(byKey).toMatchObject({
    data: [
      { id: answers[0].receipt.key_id, name: 'alice', calls: 2, errors: 0, refusals: 0, cost_micro_usd: 200 },
      { name: 'bob', calls: 1, errors: 1, refusals: 1, cost_micro_usd: 100 },
    ],
    total: { calls: 3, errors: 1, refusals: 1, cost_micro_usd: 300 },
  })
  for (const by of ['server', 'tool', 'run', 'day', 'hour']) {
    expect((await (await get(`/v1/usage?by=${by}&since=1h`)).json()).total).toEqual(byKey.total)
  }
  expect((await site.json('usage --by run --key alice')).data).toMatchObject([{ id: null }, { id: 'nightly' }])
  expect((await site.ok('usage')).stdout).toMatch(/alice +2 .*\$0\.0002 +█{20}\nbob .* █{10}\nTotal +3 /)
})

test("an agent's tool name is no formula in the CSV", async () => {
  const { stdout } = await site.ok('usage --by tool --csv')
  const cell = `"'=SUM(""A1"",2);'+1"`
  expect(stdout).toMatch(/^id,name,calls,errors,refusals,cost_micro_usd,avg_latency_ms\necho,echo,2,0,0,200,/)
  expect(stdout).toContain(`\n${cell},${cell},0,0,1,0,\n`)
})

test('a list in CSV names its ids, and holds no formula either', async () => {
  const { stdout } = await site.ok('receipts list --key bob --limit 2 --csv')
  expect(stdout.split('\n')).toEqual([
    expect.stringMatching(/^seq,created_at,kind,key,server,what,outcome,cost_micro_usd,/),
    expect.stringContaining(`,mcp_refusal,bob,demo,"'=SUM(""A1"",2);'+1",policy_denied,,`),
    expect.stringContaining(',mcp_call,bob,demo,add,tool_error,100,'),
    '',
  ])
})

test('a list filters, pages backwards and polls forwards', async () => {
  const [one, two, three] = answers.map(({ receipt }) => receipt)
  const page = await site.json('receipts list --kind mcp_call --limit 2')
  expect(page).toMatchObject({ data: [three, two], has_more: true, names: { [one.server_id]: 'demo' } })
  const list = async (query: string) => (await get(`/v1/receipts?${query}`)).json()
  expect(await list(`kind=mcp_call&before=${page.next_before}`)).toMatchObject({ data: [one], next_before: null })
  expect(await list('kind=mcp_call&after=0&limit=2')).toMatchObject({ data: [one, two], next_after: two.seq })
  expect(await list(`after=${page.next_after}`)).toMatchObject({ data: [], next_after: page.next_after })
  expect((await list('key=bob&status=policy_denied')).data).toMatchObject([{ tool: FORMULA }])
  expect((await list('run=nightly')).data).toEqual([two])
  expect((await site.ok('receipts list')).stdout).toMatch(/mcp_call +bob +demo +add +tool_error +\$0\.0001/)
})

test('a receipt is shown with the rules it was made under, after they change', async () => {
  const { receipt } = answers[0]
  await site.do('servers edit demo --tools other')
  const { stdout } = await site.ok(`receipts show ${receipt.request_id} --json`)
  expect(JSON.parse(stdout).receipt).toEqual(receipt)
  expect(JSON.stringify(JSON.parse(stdout).rules)).toContain('"echo"')
  expect(await (await get(`/v1/receipts/${receipt.seq}`)).json()).toEqual(JSON.parse(stdout))
  await site.ok('receipts verify -', { input: stdout })
  expect((await get('/v1/receipts/999')).status).toBe(404)
})

test('an export is whole, filtered or empty, and says which', async () => {
  await site.ok('receipts export -o all.jsonl')
  expect(statSync(site.inFolder('all.jsonl')).mode & 0o777).toBe(0o600)
  const response = await get('/v1/receipts/export')
  expect(response.headers.get('cache-control')).toBe('no-store')
  const downloaded = await response.text()
  expect(jsonLines(downloaded).slice(1)).toEqual(jsonLines(readFileSync(site.inFolder('all.jsonl'), 'utf8')).slice(1))
  await site.ok('receipts verify - --complete', { input: downloaded })

  for (const [tool, count] of Object.entries({ echo: 2, unused: 0 })) {
    const input = (await site.ok(`receipts export --tool ${tool}`)).stdout
    expect(await site.json('receipts verify -', { input })).toMatchObject({ count, completeness: 'filtered' })
    expect((await site.run('receipts verify - --complete', { input })).code).toBe(1)
  }
})

test('verify needs no home and makes none, and takes a file that Windows re-saved', async () => {
  const { signer } = await site.json('receipts signer')
  const resaved = `\ufeff${JSON.stringify(answers[0].json, null, 2).replaceAll('\n', '\r\n')}`
  writeFileSync(site.inFolder('answer.json'), resaved, 'utf16le')
  writeFileSync(site.inFolder('args.json'), '{ "message": "hi" }')
  writeFileSync(site.inFolder('other.json'), '{ "message": "ho" }')
  const verify = async (flags: string) =>
    (await site.run(`receipts verify answer.json --home none${flags}`, { env: { SABLE_DATABASE_URL: undefined } })).code
  expect(await verify('')).toBe(3)
  expect(await verify(` --signer ${signer} --args args.json`)).toBe(0)
  expect(await verify(` --signer ${signer} --args other.json`)).toBe(1)
  expect(existsSync(site.inFolder('none'))).toBe(false)
})

test('audit brackets each forwarded call, and no refused one', async () => {
  const events = jsonLines((await site.ok('audit --key bob')).stdout)
  const about = { key: 'bob', server: 'demo', tool: 'add', request_id: answers[2].receipt.request_id }
  expect(events).toMatchObject([
    { event: 'admin', action: 'key.create' },
    { event: 'tool_call_start', ...about },
    { event: 'tool_call_end', ...about, status: 'tool_error', cost_micro_usd: 100 },
    { event: 'mcp_tool_blocked', server: 'demo', tool: FORMULA, code: 'policy_denied' },
  ])
})

test.each([
  ['usage --since 2027-02-30', 2, /since: expected a date/],
  ['usage --since 1h --until 2h', 2, /later than until/],
  ['usage --by colour', 2, /Invalid by/],
  ['usage --key nobody', 1, /no key "nobody"/],
  ['prune --before 6m', 2, /days or weeks/],
  ['receipts list --limit 0', 2, /Invalid limit/],
  ['receipts export -o home/master.key', 2, /the home itself uses/],
  ['receipts export -o missing/r.jsonl', 1, /Cannot write .*ENOENT/],
  ['receipts verify missing.json', 1, /Cannot read missing.json/],
  ['receipts verify - --signer nonsense', 2, /--signer takes a key/],
])('%s gets one sentence', async (line, code, cause) => {
  const outcome = await site.run(line)
  expect({ ...outcome, stderr: outcome.stderr.trim().split('\n') }).toEqual({
    code,
    stdout: '',
    stderr: [expect.stringMatching(cause)],
  })
})

test.each(['/v1/usage', '/v1/receipts', '/v1/receipts/1', '/v1/receipts/export'])(
  'an API key cannot read %s',
  async (path) => {
    expect((await get(path, alice)).status).toBe(401)
  },
)

test('following shows a call as it starts, and only once', async () => {
  await site.do('servers edit demo --tools slow')
  const follower = site.home.start(['audit', '--follow', '--tool', 'slow'])
  const arrival = site.upstream.next()
  const answer = site.caller(gateway, alice).call('slow')
  await follower.waitFor(/tool_call_start/, 'stdout')
  ;(await arrival).reply(text('done'))
  await follower.waitFor(/tool_call_end.*\n/, 'stdout')
  const { request_id } = (await answer).receipt
  expect(jsonLines(follower.stdout)).toMatchObject([
    { event: 'tool_call_start', request_id },
    { event: 'tool_call_end', request_id },
  ])
})
