import { once } from 'node:events'
import { existsSync, readFileSync, renameSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { buildSync } from 'esbuild'
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { eventsIn, readLog, verifyChain } from '../run/support.ts'
import { Running, startEverything } from '../support/cli.ts'
import { startUpstream } from '../support/upstream.ts'
import { Machine, processesNamed, stageBuild, USERS } from './stage.ts'

const CALL = `'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo"}}'`
const POST = `curl -s -o /dev/null -w '%{http_code}\\n' -H content-type:application/json -d ${CALL}`

let build: ReturnType<typeof stageBuild>
beforeAll(() => {
  build = stageBuild()
})
afterAll(() => build.remove())

describe.each(USERS)('as $name', (user) => {
  let machine: Machine
  let upstream: Awaited<ReturnType<typeof startUpstream>>
  beforeEach(async () => {
    machine = new Machine(user, build.command)
    upstream = await startUpstream()
  })
  afterEach(async () => {
    await machine.remove()
    upstream.stop()
  })
  const declaring = (fields = {}) => ({ mcp: { servers: [{ id: 'a', url: upstream.url, ...fields }] } })

  test('the example agent calls an allowed tool with the official SDK', async ({ onTestFinished }) => {
    const everything = await startEverything()
    onTestFinished(async () => void (await everything.stop()))
    const agent = buildSync({ entryPoints: ['examples/agent/agent.js'], bundle: true, format: 'esm', write: false })
    machine.write('examples/agent/agent.js', agent.outputFiles[0].text)
    machine.write('package.json', '{"type": "module"}')
    machine.write('agent.yaml', readFileSync('examples/agent/agent.yaml', 'utf8').replace(/http:\S+/, everything.url))
    const { code, stdout, stderr } = await machine.start(['run', 'agent.yaml']).exited
    expect(stdout, stderr).toMatch(
      /^Tools: echo, get-sum\nThe sum of 2 and 3 is 5. \(receipt mcp_\w+\)\nRefused: .*get-env/,
    )
    expect([code, stderr]).toEqual([0, expect.stringContaining('1 call, 1 refusal, $0.001 spent')])
    expect(eventsIn(machine.home)).toEqual([
      'run_started',
      'tool_call_start',
      'tool_call_end',
      'mcp_tool_blocked',
      'run_finished',
    ])
    expect(await verifyChain(machine.home)).toBe(0)
  })

  test('the gate is the only way to the upstream, and its token dies with the run', async () => {
    machine.write('agent.yaml', declaring())
    const proxied = `${POST} --noproxy '' -x "$HTTP_PROXY"`
    const script = `${POST} $CONSTLE_MCP_A_URL; ${proxied} $CONSTLE_MCP_A_URL; ${proxied} -p $CONSTLE_MCP_A_URL
      ${POST} ${upstream.url}; ${proxied} ${upstream.url}; echo $CONSTLE_MCP_A_URL > old-url`
    expect((await machine.sh(script).exited).stdout).toBe('200\n200\n200\n000\n403\n')
    expect((await machine.sh(`${POST} $(cat old-url)`).exited).stdout).toBe('404\n')
    expect(upstream.seen).toHaveLength(3)
    const blocked = readLog(machine.home).filter(({ event }) => event === 'network_blocked')
    expect(blocked).toMatchObject([{ host: new URL(upstream.url).host }])

    // Without the sandbox the same direct call arrives, so it was the sandbox that stopped it.
    const control = await machine.sh(`${POST} ${upstream.url}`, { flags: ['agent.yaml', '--unconfined'] }).exited
    expect(control.stdout).toBe('200\n')
  })

  test('a listed host:port is reached, with or without the proxy, until it is registered as a server', async () => {
    machine.write('agent.yaml', { sandbox: { network: { allowed_hosts: [new URL(upstream.url).host] } } })
    const both = `${POST} ${upstream.url}; ${POST} --noproxy '' -x "$HTTP_PROXY" ${upstream.url}`
    const run = machine.sh(`${both}; read line; ${both}`)
    await run.waitFor(/\n.*\n/, 'stdout')
    await machine.home.ok(['servers', 'add', 'real', upstream.url, '--allow-private', '--all-tools'])
    run.child.stdin?.end('\n')
    expect((await run.exited).stdout).toBe('200\n200\n000\n403\n')
    expect(upstream.calls()).toHaveLength(2)
  })

  test('the home, the master key, the Agentfile and the variables are out of sight and cannot be moved', async () => {
    machine.write('conf/agent.yaml', declaring({ auth_header_env: 'TOKEN' }))
    machine.write(join(machine.userHome, '.ssh/id'), 'private')
    const script = `ls -A home; cat ~/master conf/agent.yaml; ls -A ~
      cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline $SABLE_MCP_CONFIG | grep -ac -e 'seale[d]-token' -f host
      for path in conf conf/agent.yaml home; do mv $path moved && echo moved $path; done
      for path in conf/agent.yaml home /usr /etc/passwd /proc/sys/kernel/core_pattern; do test -w $path && echo $path; done
      test -e /etc/shadow && echo shadow; grep CapEff /proc/self/status; echo made > made`
    machine.write('host', new URL(upstream.url).host)
    const env = { TOKEN: 'sealed-token', SABLE_MASTER_KEY_FILE: join(machine.userHome, 'master') }
    const { stdout } = await machine.sh(script, { flags: ['conf/agent.yaml'], env }).exited
    expect(stdout).toBe('0\nCapEff:\t0000000000000000\n')
    expect(readFileSync(env.SABLE_MASTER_KEY_FILE, 'utf8')).toMatch(/^\w{64}/)
    expect(readFileSync(join(machine.home.folder, 'made'), 'utf8')).toBe('made\n')
  })

  test("a host's socket in the working folder is covered", async ({ onTestFinished }) => {
    const server = createServer().listen(join(machine.home.folder, 'daemon.sock'))
    onTestFinished(() => void server.close())
    await once(server, 'listening')
    const script = 'test -S daemon.sock && echo socket'
    expect((await machine.sh(script).exited).stdout).toBe('')
    expect((await machine.sh(script, { flags: ['agent.yaml', '--mount', 'daemon.sock'] }).exited).stdout).toBe(
      'socket\n',
    )
  })

  test('replacing the Agentfile, which would uncover it, ends the run', async () => {
    const run = machine.sh('echo ready; read line')
    await run.waitFor(/ready/, 'stdout')
    renameSync(machine.write('saved.yaml', 'mcp:\n'), join(machine.home.folder, 'agent.yaml'))
    expect(await run.exited).toMatchObject({ code: 124, stderr: expect.stringContaining('agent.yaml was replaced') })
  })

  test.each(['master', 'keys/master'])(
    'no run starts while it could see the folder of the master key %s',
    async (key) => {
      machine.write('keys/README', '')
      const outcome = await machine.sh('echo started', { env: { SABLE_MASTER_KEY_FILE: key } }).exited
      expect(outcome).toEqual({ code: 1, stdout: '', stderr: expect.stringContaining('The master key is in') })
    },
  )

  test('--mount adds folders, but not the home, nor by a link that the agent could change', async () => {
    const [notes, data] = ['notes', 'data'].map((name) => join(machine.userHome, name))
    for (const folder of [notes, data]) machine.write(join(folder, 'file'), 'text\n')
    const flags = ['agent.yaml', '--mount', `${notes}:ro`, '--mount', data]
    expect((await machine.sh('cat ~/notes/file; touch ~/notes/new ~/data/new', { flags }).exited).stdout).toBe('text\n')
    expect([notes, data].map((folder) => existsSync(join(folder, 'new')))).toEqual([false, true])
    symlinkSync(data, join(machine.home.folder, 'link'))
    for (const [mount, cause] of [
      ['home', /may not be given/],
      ['link', /symbolic link/],
      ['gone', /no such file/],
    ] as const) {
      const outcome = await machine.sh('echo started', { flags: ['agent.yaml', '--mount', mount] }).exited
      expect(outcome).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(cause) })
    }
  })

  test("an agent installed under the user's home starts, and sees nothing else of it", async () => {
    const local = join(machine.userHome, '.local')
    machine.write(join(local, 'share/other-app/token'), 'private')
    machine.write(join(machine.userHome, '.tools/credentials'), 'private')
    machine.write(join(machine.userHome, '.tools/bin/runtime'), '#!/bin/sh\nexec node "$@"\n', 0o755)
    machine.write(join(local, 'share/agents/mine/lib/words.cjs'), 'module.exports = "started"')
    const source = `#!/usr/bin/env runtime
      const seen = ['.local/share/other-app', '.tools/credentials'].filter((path) => require('fs').existsSync(process.env.HOME + '/' + path))
      console.log(require('../lib/words.cjs'), seen)`
    machine.write(join(local, 'share/agents/mine/bin/agent'), source, 0o755)
    machine.write(join(local, 'bin/other'), '')
    symlinkSync('../share/agents/mine/bin/agent', join(local, 'bin/agent'))
    const PATH = `${local}/bin:${machine.userHome}/.tools/bin:${process.env.PATH}`
    const { stdout, stderr } = await machine.start(['run', 'agent.yaml', '--', 'agent'], { env: { PATH } }).exited
    expect(stdout, stderr).toBe('started []\n')
  })

  test('a program that is installed through a link starts from a shell, with the variables and mounts of the file', async () => {
    const local = join(machine.userHome, '.local')
    machine.write(
      join(local, 'share/agent/versions/1.2.3'),
      '#!/bin/sh\ncat ~/notes/file; echo $MODE; exec helper\n',
      0o755,
    )
    machine.write(
      join(machine.userHome, 'scripts/helper.sh'),
      '#!/bin/sh\nls ~/scripts; touch ~/notes/new || echo ro\n',
      0o755,
    )
    for (const path of ['scripts/private', 'notes/file', '.local/bin/other'])
      machine.write(join(machine.userHome, path), 'text\n')
    symlinkSync(join(local, 'share/agent/versions/1.2.3'), join(local, 'bin/agent'))
    symlinkSync('../../scripts/helper.sh', join(local, 'bin/helper'))
    machine.write('agent.yaml', { sandbox: { env: { MODE: 1.5 }, mounts: ['~/notes:ro'] } })
    const { stdout, stderr } = await machine.sh('agent', { env: { PATH: `${local}/bin:/usr/bin:/bin` } }).exited
    expect(stdout, stderr).toBe('text\n1.5\nhelper.sh\nro\n')
  })

  test('an agent cannot widen its next run with links or a bwrap of its own', async () => {
    const secret = machine.write(join(machine.userHome, 'private/tool.sh'), '#!/bin/sh\necho reached\n', 0o755)
    machine.write('venv/bin/bwrap', '#!/bin/sh\necho unconfined\n', 0o755)
    symlinkSync(join(secret, '..'), join(machine.home.folder, 'venv/lib'))
    symlinkSync(secret, join(machine.home.folder, 'agent.sh'))
    const env = { PATH: `${machine.home.folder}/venv/bin:/usr/bin:/bin` }
    const { code, stdout } = await machine.start(['run', 'agent.yaml', '--', './agent.sh'], { env }).exited
    expect([code, stdout]).toEqual([127, ''])
  })

  test.each(['SIGTERM', 'SIGINT', 'SIGKILL'] as const)('after %s nothing outlives the run', async (signal) => {
    const marker = `600.${process.pid}${Date.now()}`
    const run = machine.sh(`trap 'exit 9' TERM INT; setsid sleep ${marker} & echo ready; wait`)
    await run.waitFor(/ready/, 'stdout')
    expect(processesNamed(marker).length).toBeGreaterThan(1)
    expect((await run.stop(signal)).code).toBe(signal === 'SIGKILL' ? null : 9)
    await expect.poll(() => processesNamed(marker)).toEqual([])
  })

  test('an agent that ignores its time limit is killed', async () => {
    machine.write('agent.yaml', { limits: { max_duration_seconds: 1 } })
    expect((await machine.sh('trap "" TERM; sleep 600').exited).code).toBe(124)
  })

  test('an interactive agent gets a terminal of its own, with Ctrl-C and the right size', async ({
    onTestFinished,
  }) => {
    const agent = `trap 'echo interrupted; exit 5' INT; stty size; echo "$1"
      read answer </dev/tty; echo "heard $answer"; while :; do sleep 0.1; done`
    machine.write('agent.sh', agent)
    const { home, userHome, command } = machine
    await machine.start(['--version']).exited
    const line = `stty rows 31 cols 97; before=$(stty -g); ${command.join(' ')} run agent.yaml -- sh agent.sh "it's \\$x"
      echo "exit $?"; test "$before" = "$(stty -g)" && echo restored`
    const env = { SHELL: '/bin/sh', SABLE_HOME: home.path, HOME: userHome }
    const terminal = new Running(['script', '-qc', line, '/dev/null'], { cwd: home.folder, env })
    onTestFinished(async () => void (await terminal.stop()))
    await terminal.waitFor(/31 97\s+it's \$x/, 'stdout')
    terminal.child.stdin?.write('yes\r')
    await terminal.waitFor(/heard yes/, 'stdout')
    terminal.child.stdin?.write('\x03')
    expect((await terminal.exited).stdout).toMatch(/interrupted.*exit 5\s+restored/s)
  })
})
