import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { parseAgentfile } from '../../src/run/agentfile/read.ts'

const read = (text: string) => parseAgentfile(text, 'agent')
const found = (text: string, severity = 'error') =>
  read(text)
    .findings.filter((finding) => finding.severity === severity)
    .map(({ line, message }) => `${line}: ${message}`)
const server = (...lines: string[]) => `mcp:\n  servers:\n    - ${lines.join('\n      ')}\n`
const NOTES = ['id: notes', 'url: https://notes.example.net/mcp']
const hosts = (...entries: string[]) => `sandbox: {network: {allowed_hosts: ${JSON.stringify(entries)}}}\n`

const WHOLE = `apiVersion: constle.dev/v1alpha1
kind: AgentManifest
identity: {name: notes-bot, version: "1", owner: me}
sandbox:
  command: [python3, agent.py, --retries, 1.10]
  network:
    allowed_hosts: [LLM.example.org., .cdn.example.org, "192.168.1.20:11434"]
credentials: [{name: LLM_KEY, secret_ref: MY_LLM_KEY}, {name: OTHER}]
mcp:
  servers:
    - id: my-notes
      url: https://notes.example.net/a..b/@me/mcp?x=%2F
      tools: &tools [read_note, delete_note]
      auth_header_env: NOTES_TOKEN
      price_usd: 0.0002
    - id: wiki
      use: wiki
      tools: *tools
      prompts: [greet]
human_gates:
  require_approval_for: [delete_note]
  approval_timeout_seconds: 120
  on_timeout: proceed
  notify: [{channel: webhook, url_secret_ref: HOOK_URL}]
spending: {max_per_run_usd: "1", max_per_day_usd: 4.50}
limits: {max_duration_seconds: 600}
metadata: {anything: [at, all]}
`

test('reads every field', () => {
  const { agentfile, findings } = read(WHOLE)
  expect(findings).toEqual([])
  const tools = ['read_note', 'delete_note']
  expect(agentfile).toMatchObject({
    name: 'notes-bot',
    command: ['python3', 'agent.py', '--retries', '1.10'],
    allowedHosts: [
      { host: 'llm.example.org', subdomains: false, port: undefined },
      { host: 'cdn.example.org', subdomains: true },
      { host: '192.168.1.20', port: 11434 },
    ],
    credentials: [
      { name: 'LLM_KEY', source: 'MY_LLM_KEY' },
      { name: 'OTHER', source: 'OTHER' },
    ],
    servers: [
      { id: 'my-notes', authHeaderEnv: 'NOTES_TOKEN', priceMicroUsd: 200, rules: { allowed_tools: tools } },
      { id: 'wiki', use: 'wiki', rules: { allowed_tools: tools, allowed_prompts: ['greet'], allowed_resources: null } },
    ],
    gates: { tools: ['delete_note'], timeoutSeconds: 120, onTimeout: 'proceed', webhookEnv: 'HOOK_URL' },
    spending: { run: 1_000_000, day: 4_500_000, month: undefined },
    maxDurationSeconds: 600,
  })
})

test.each([
  ['CRLF', WHOLE.replaceAll('\n', '\r\n')],
  ['CR', WHOLE.replaceAll('\n', '\r')],
  ['wider indents', WHOLE.replace(/^( +)(- )?/gm, (_, spaces, dash) => spaces + spaces + (dash ? '-   ' : ''))],
  ['a closing document marker', `${WHOLE}---\n`],
])('a file with %s reads the same', (_, text) => {
  expect(read(text)).toEqual(read(WHOLE))
})

test('a file of only "mcp:" is valid, and takes the default name', () => {
  expect(read('mcp:\n')).toMatchObject({ findings: [], agentfile: { name: 'agent', servers: [] } })
})

test('no tools key permits all, and an empty list none', () => {
  const tools = (text: string) => read(text).agentfile?.servers[0]?.rules.allowed_tools
  expect(tools(server(...NOTES))).toBeNull()
  expect(tools(server(...NOTES, 'tools: []'))).toEqual([])
})

test('a listed tool is gated unless "enabled: false" is written', () => {
  const gates = `${server(...NOTES)}human_gates:\n  require_approval_for: [drop]\n`
  expect(read(gates).agentfile?.gates).toMatchObject({ tools: ['drop'], timeoutSeconds: 300, onTimeout: 'abort' })
  expect(read(`${gates}  enabled: false\n`).agentfile?.gates.tools).toEqual([])
  expect(found(`${gates}  enabled: false\n`, 'warning')).toEqual([expect.stringMatching(/^7: .*not enforced/)])
})

test('an entry for one server reaches only its rules, and the stricter handling of secrets holds', () => {
  const { agentfile, findings } = read(`mcp:
  servers: [{id: a, use: a, deny: [own], secrets: redact}, {id: b, use: b}]
  deny: [a/one, "all_*"]
  secrets: block
human_gates: {require_approval_for: [b/@destructive]}`)
  expect(findings).toEqual([])
  expect(agentfile?.servers.map(({ rules }) => rules)).toMatchObject([
    { denied_tools: ['one', 'all_*', 'own'], require_approval_for: [], secrets: 'block' },
    { denied_tools: ['all_*'], require_approval_for: ['@destructive'], secrets: 'block' },
  ])
})

describe('errors', () => {
  test.each([
    ['', /^1: The file is empty/],
    ['- a\n', /^1: The file must be a mapping/],
    ['mcp:\n\tservers: []\n', /^2: This is not valid YAML/],
    ['mcp:\n---\nspending: {}\n', /^2: A second YAML document/],
    ['mcp:\nlimits: {}\nmcp:\n', /^3: mcp is given twice/],
    ['humangates: {}\n', /^1: .*did you mean "human_gates"\?/],
    ['constructor: 1\n', /^1: constructor is an unknown key/],
    ['mcp:\nlimits:\n\u00a0 max_duration_seconds: 1\n', /^3: .*no-break space/],
    ['kind: Pod\n', /^1: kind must be AgentManifest/],
    ['identity: {name: ../up}\n', /^1: identity.name must be/],
    ['sandbox: {command: node agent.js}\n', /^1: sandbox.command must be a list/],
    [server(...NOTES, 'tool: [a]'), /^5: .*did you mean "tools"\?/],
    [server(...NOTES, 'allowed_tools: [a]'), /^5: .*did you mean "tools"\?/],
    [server(...NOTES, 'tools:', '#  - a'), /^5: .*write \[\] to permit none/],
    [server(...NOTES, 'tools: a'), /^5: .*must be a list/],
    [server(...NOTES, 'tools: ["read *"]'), /^5: .*exact tool name/],
    [server(...NOTES, 'pricing: {meters: []}'), /^5: .*price_usd/],
    [
      server(...NOTES, 'pricing: {meters: [{usage_path: usage, usd_per_unit: 1}]}'),
      /^5: .*meters\[0\] .*start with "result."/,
    ],
    [server(...NOTES, 'tools: ["@readonly"]'), /^5: .*did you mean @read-only/],
    [server(...NOTES, 'tools: [wiki/search]'), /^5: .*names another server/],
    [server(...NOTES, 'tools: [delete_file]', 'deny: [delete-file]'), /^6: .*did you mean "delete_file"/],
    [`${server(...NOTES)}  deny: [note/a]\n`, /^5: .*"note", which is not the id/],
    [server('id: a', 'use: a', 'outbound: []'), /^5: .*beside "use"/],
    [server(...NOTES, 'price_usd: 1,5'), /^5: .*amount of dollars/],
    [server(...NOTES, 'use: wiki'), /^4: .*beside "use"/],
    [server('id: Notes', NOTES[1] as string), /^3: .*a-z, 0-9/],
    [server('id: notes'), /^3: .*needs a "url"/],
    [`${server(...NOTES)}    - {id: notes, use: b}\n`, /^5: .*repeats the id "notes" of line 3/],
    [`${server('id: a-b', 'use: a')}    - {id: a_b, use: b}\n`, /^5: .*CONSTLE_MCP_A_B_URL/],
    ['spending: {max_per_run_usd: 0}\n', /^1: .*more than 0/],
    ['spending:\n  max_per_day_usd:\n', /^2: .*has no value/],
    ['limits: {max_duration_seconds: -1}\n', /^1: .*not negative/],
    ['limits: {max_duration_seconds: 9999999999}\n', /^1: .*at most/],
    ['human_gates: {enabled: no}\n', /^1: .*true or false/],
    ['human_gates: {on_timeout: ignore}\n', /^1: .*abort or proceed/],
    ['credentials: [{name: https_proxy}]\n', /^1: .*reserved/],
    ['credentials: [{name: KEY}, {name: key}]\n', /^1: .*repeats/],
    [`${server(...NOTES, 'auth_header_env: T')}credentials: [{name: X, secret_ref: T}]\n`, /^6: .*only the gate/],
    ['sandbox: {env: {HTTP_PROXY: x}}\n', /^1: sandbox.env.HTTP_PROXY .*reserved/],
    ['sandbox: {env: {A: x}}\ncredentials: [{name: A}]\n', /^2: .*repeats/],
    ['sandbox:\n  env:\n    A:\n', /^3: sandbox.env.A has no value/],
    [hosts('https://a.example'), /^1: .*no scheme/],
    [hosts('*.example.org'), /^1: .*no scheme/],
    [hosts('a.example\nb.example'), /^1: .*no scheme/],
    [hosts('10.0.0.5'), /^1: .*host:port/],
    [hosts('169.254.0.1:80'), /^1: .*link-local/],
  ])('%j', (text, pattern) => {
    expect(found(text)).toEqual([expect.stringMatching(pattern)])
  })

  test.each([
    ['ftp://hidden.example/mcp', /http:\/\/ or https/],
    ['hidden.example/mcp', /http:\/\/ or https/],
    ['https://me:pw@hidden.example/mcp', /auth_header_env/],
    ['http://[fe80::1]/hidden', /link-local/],
    ...['/a/../b', '/./b', '//b', '/%2e%2e/b', '/a;b', '\\b'].map((path) => [
      `https://hidden.example${path}`,
      /ambiguous/,
    ]),
  ] as [string, RegExp][])('the URL %s, which is not quoted back', (url, pattern) => {
    const errors = found(server('id: a', `url: ${url}`))
    expect(errors).toEqual([expect.stringMatching(pattern)])
    expect(errors.join()).not.toContain('hidden')
  })

  test('are all reported at once', () => {
    const lines = found(`${server('id: A', 'url: nope', 'tols: []')}limit: 3\n`).map((error) =>
      Number.parseInt(error, 10),
    )
    expect(lines.sort()).toEqual([3, 4, 5, 6])
  })
})

test.each([
  ['https://mcp.example.org/', 'mcp.example.org', true],
  ['https://MCP.Example.ORG./', 'mcp.example.org', true],
  ['https://mcp.example.org:8443/', 'MCP.example.org.', true],
  ['https://mcp.example.org/', '.example.org', true],
  ['https://example.org/', '.example.org', true],
  ['https://mcp.example.org/', 'mcp.example.org:80', true],
  ['https://bücher.example/', 'xn--bcher-kva.example', true],
  ['https://ｍｃｐ。example.org/', 'mcp.example.org', true],
  ['http://0x7f.1:3000/', 'localhost:3000', true],
  ['http://[::ffff:10.0.0.5]:3000/', '10.0.0.5:3000', true],
  ['http://localhost:3000/', '[::1]:3000', true],
  ['http://localhost:3000/', 'localhost:11434', false],
  ['https://mcp.example.org/', 'example.org', false],
  ['https://notexample.org/', '.example.org', false],
])('%s is covered by %s: %s', (url, entry, covered) => {
  const errors = found(server('id: a', `url: ${url}`) + hosts(entry))
  expect(errors).toEqual(covered ? [expect.stringMatching(/^5: allowed_hosts covers the host of server "a"/)] : [])
})

test('names each field that is not enforced', () => {
  const text = `identity: {did: x}
sandbox: {image: a, isolation: b, memory_mb: 1, disk_mb: 1, network: {egress: none}}
human_gates: {approver_pubkey: x}
spending: {alerts: {warn_at_pct_of_daily: 75}}
capabilities: []
a2a: {}
compliance: {}
`
  expect(found(text)).toEqual([])
  const named = found(text, 'warning').map((warning) => /(\w+) is accepted but not enforced/.exec(warning)?.[1])
  expect(named.sort().join(' ')).toBe(
    'a2a approver_pubkey capabilities compliance did disk_mb egress image isolation memory_mb warn_at_pct_of_daily',
  )
})

test('a damaged file gives findings with lines, and never a crash', () => {
  const damage = fc.tuple(
    fc.nat(WHOLE.length),
    fc.nat(20),
    fc.string({ unit: fc.constantFrom(...'\n :-[]{}*&!"#?|a') }),
  )
  const check = fc.property(damage, ([at, length, insert]) => {
    const { agentfile, findings } = read(WHOLE.slice(0, at) + insert + WHOLE.slice(at + length))
    if (!agentfile) expect(findings.length).toBeGreaterThan(0)
    for (const { line } of findings) expect(line).toBeGreaterThan(0)
  })
  fc.assert(check, { seed: 6, numRuns: 300 })
})
