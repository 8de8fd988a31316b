import { readFileSync } from 'node:fs'
import { afterAll, expect, onTestFinished, test } from 'vitest'
import { shellQuote } from '../../src/admin/import/snippets.ts'
import { COMMAND, Running, TempHome } from '../support/cli.ts'
import { RpcCaller } from '../support/rpc.ts'
import { startUpstream, text } from '../support/upstream.ts'
import { ask, makeCertificate, tokenOf } from './support.ts'

const home = new TempHome()
const upstream = await startUpstream()
const gateway = await home.serve()
await home.ok(['servers', 'add', 'mock', upstream.url, '--tools', 'echo', '--allow-private'])
const key = (await home.json(['keys', 'create', 'agent'])).key

afterAll(async () => {
  await home.remove()
  upstream.stop()
})

const callerAt = (url) => new RpcCaller(`${url}/v1/mcp/servers/mock`, key)

test('off a terminal every line is JSON, from the first start on, with no argument, result or key', async () => {
  const { receipt } = await callerAt(gateway.url).call('echo', { word: 'private-argument' })
  await callerAt(gateway.url).call('secret')
  await gateway.waitFor(/policy_denied.*\n/)
  const lines = gateway.stderr
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))
  expect(lines).toMatchObject([
    { level: 'info', message: expect.stringContaining('master key') },
    { level: 'info', message: `sablegw is listening on ${gateway.url}` },
    { level: 'info', key: 'agent', server: 'mock', tool: 'echo', status: 'ok', request_id: receipt.request_id },
    { level: 'warn', key: 'agent', tool: 'secret', status: 'refused', code: 'policy_denied' },
  ])
  for (const secret of ['private-argument', 'ran echo', key, 'sign-in']) expect(gateway.stderr).not.toContain(secret)
  expect(gateway.stdout).toBe('')
})

test('trace context crosses in both directions', async () => {
  const [there, back] = ['a', 'b'].map((digit) => `00-${'1'.repeat(32)}-${digit.repeat(16)}-01`)
  const arriving = upstream.next()
  const answer = callerAt(gateway.url).call('echo', {}, { headers: { traceparent: there, tracestate: 'v=1' } })
  const seen = await arriving
  seen.reply(text('done'), { traceparent: back })
  expect(seen.headers).toMatchObject({ traceparent: there, tracestate: 'v=1' })
  expect((await answer).headers.get('traceparent')).toBe(back)
})

// The terminal comes from util-linux's `script`.
test.runIf(process.platform === 'linux')('on a terminal it prints a sign-in link that works', async () => {
  const line = `exec ${[...COMMAND, 'serve', '--port', '0', '--home', home.path].map(shellQuote).join(' ')}`
  const terminal = new Running(['script', '--quiet', '--command', line, '/dev/null'])
  onTestFinished(async () => {
    terminal.child.stdin.write('\x03')
    await terminal.exited
  })
  const [, link] = await terminal.waitFor(/(http:\S+#sign-in=\S+)\s/, 'stdout')
  expect((await ask(new URL('/v1/sign-in', link).href, { body: { token: tokenOf(link) } })).status).toBe(200)
})

test('it goes on serving when the reader of its log has gone', async () => {
  const unheard = await home.serve()
  unheard.child.stderr.destroy()
  expect((await callerAt(unheard.url).call('echo')).status).toBe(200)
  const arriving = upstream.next()
  const answer = callerAt(unheard.url).call('echo')
  const seen = await arriving
  // Stopping writes to the log at once, and then waits for the call.
  const stopped = unheard.stop()
  await expect.poll(() => ask(`${unheard.url}/healthz`).catch(({ code }) => code)).toBe('ECONNREFUSED')
  seen.reply(text('done'))
  expect((await answer).receipt.status).toBe('ok')
  expect((await stopped).code).toBe(0)
})

test('with a certificate it serves https, and the cookie is Secure', async () => {
  const { cert, key } = await makeCertificate(home.folder, 'good')
  const { url } = await home.serve(['--tls-cert', cert, '--tls-key', key])
  const link = (await home.json(['portal'])).url
  expect(link).toMatch(`${url}/#`)
  const { headers } = await ask(`${url}/v1/sign-in`, { ca: readFileSync(cert), body: { token: tokenOf(link) } })
  expect(headers['set-cookie'][0]).toContain('; Secure')
  await expect(ask(`${url.replace('https', 'http')}/healthz`)).rejects.toThrow()
})

test('a certificate that is unreadable, empty or not the key’s is refused in one sentence', async () => {
  const [one, other] = await Promise.all(['one', 'other'].map((name) => makeCertificate(home.folder, name)))
  const start = (cert, key) => home.run(['serve', '--port', '0', '--tls-cert', cert, '--tls-key', key])
  const failures = await Promise.all([
    start(one.cert, other.key),
    start('/dev/null', '/dev/null'),
    start('absent.pem', one.key),
  ])
  expect(failures).toMatchObject([
    { code: 1, stderr: expect.stringContaining('matching certificate and key') },
    { code: 1, stderr: expect.stringContaining('matching certificate and key') },
    { code: 1, stderr: expect.stringContaining('Cannot read absent.pem') },
  ])
})

test('a port that is taken is named, and printed URLs stay as they were', async () => {
  const before = (await home.json(['servers', 'show', 'mock'])).proxy_url
  const { code, stderr } = await home.run([
    'serve',
    '--port',
    new URL(gateway.url).port,
    '--public-url',
    'https://new.test',
  ])
  expect([code, stderr]).toEqual([1, expect.stringContaining('the port is taken')])
  expect((await home.json(['servers', 'show', 'mock'])).proxy_url).toBe(before)
})

test.each([
  ['--public-url', 'gateway.test'],
  ['--public-url', 'https://user:word@gateway.test'],
  ['--allow-host', '*.test'],
  ['--tls-cert', 'alone.pem'],
])('%s %s is wrong usage', async (flag, value) => {
  const { code, stderr } = await home.run(['serve', '--port', '0', flag, value])
  expect([code, stderr]).toEqual([2, expect.stringContaining(flag)])
})
