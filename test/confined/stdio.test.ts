import { chownSync, existsSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { startUpstream } from '../support/upstream.ts'
import { Machine, processesNamed, stageBuild, USERS } from './stage.ts'

let build: ReturnType<typeof stageBuild>
beforeAll(() => {
  build = stageBuild()
})
afterAll(() => build.remove())

describe.each(USERS)('a stdio server of $name', (user) => {
  let machine: Machine
  beforeEach(() => {
    machine = new Machine(user, build.command)
  })
  afterEach(() => machine.remove())

  test('cannot reach the home or the variables, by a link or /proc either, and keeps all else', async ({
    onTestFinished,
  }) => {
    const upstream = await startUpstream()
    onTestFinished(() => upstream.stop())
    symlinkSync(join(machine.home.path, 'master.key'), join(machine.home.folder, 'link'))
    machine.write('notes/a', 'words\n')
    const { sh, gateway } = await machine.serveShell([], { ONLY_THE_GATEWAYS: 'x' })
    const { path, folder } = machine.home
    expect(
      await sh(`ls -A home; cat home/master.key link /proc/[0-9]*/root${path}/master.key /proc/[0-9]*/cwd/home/master.key
        ls /proc/${gateway.child.pid}/fd/*/; grep -a ONLY_THE_GATEWAYS /proc/[0-9]*/environ
        touch home/new && echo wrote; mv home moved && echo moved; mv ${folder} ${folder}.moved && echo moved
        umount home && echo uncovered; unshare -rm sh -c 'umount home; cat home/master.key'`),
    ).toBe('')
    const rename = `node -e 'fs.renameSync("notes/a", process.env.HOME + "/a")'`
    expect(
      await sh(
        `${rename}; cat ~/a > /dev/shm/$$ && cat /dev/shm/$$; rm /dev/shm/$$; echo new > new; curl -s -o /dev/null -d {} ${upstream.url} -m 1`,
      ),
    ).toBe('words\n')
    expect([existsSync(join(folder, 'new')), upstream.seen.length]).toEqual([true, 1])
  })

  test('cannot read a master key in a folder of its own, even after a rotation', async () => {
    machine.write('keys/master.retired-1', '')
    const env = { SABLE_MASTER_KEY_FILE: 'keys/master' }
    const { sh } = await machine.serveShell([], env)
    const pid = await sh('cat keys/*; echo $PPID')
    expect((await machine.start(['rotate', 'master-key'], { env }).exited).code).toBe(0)
    expect([pid, await sh('cat keys/*; echo $PPID')]).toEqual([expect.stringMatching(/^\d+\n$/), pid])
  })

  test('cannot read a master key among other files, and is ended if that is replaced', async () => {
    const { sh } = await machine.serveShell([], { SABLE_MASTER_KEY_FILE: 'master' })
    const pid = await sh('cat master; rm master; echo $PPID')
    expect(pid).toMatch(/^\d+\n$/)
    const key = join(machine.home.folder, 'master')
    renameSync(machine.write('saved', readFileSync(key, 'utf8')), key)
    await expect.poll(() => sh('cat master; echo $PPID').catch(() => pid)).not.toBe(pid)
    expect(await sh('cat master')).toBe('')
  })

  test.each(['SIGTERM', 'SIGKILL'] as const)(
    'hears SIGTERM, and leaves nothing, when the gateway gets %s',
    async (signal) => {
      const { sh, gateway } = await machine.serveShell()
      const marker = `600.${process.pid}${Date.now()}`
      await sh(`(trap 'touch heard; exit' TERM; setsid sleep ${marker} & wait) >/dev/null 2>&1 &`)
      await gateway.stop(signal)
      await expect.poll(() => processesNamed(marker)).toEqual([])
      expect(existsSync(join(machine.home.folder, 'heard'))).toBe(true)
    },
  )

  test('under --sandbox sees only its code, its mounts and its hosts, and keeps a cache', async ({
    onTestFinished,
  }) => {
    const [allowed, other] = [await startUpstream(), await startUpstream()]
    onTestFinished(() => [allowed, other].map((upstream) => upstream.stop()))
    for (const path of ['notes/a', 'data/a', 'private', join(machine.userHome, '.ssh/id')])
      machine.write(path, 'words\n')
    const flags = ['--sandbox', '--mount', 'notes:ro', '--mount', 'data', '--allow-host', new URL(allowed.url).host]
    const { sh, gateway } = await machine.serveShell([...flags, '--env', 'OWN'], {
      OWN: 'mine',
      ONLY_THE_GATEWAYS: 'x',
    })
    expect(
      await sh('ls -A . ~; cat notes/a private home/master.key; echo $OWN; grep -a ONLY_THE /proc/*/environ'),
    ).toBe(`.:\ndata\nnotes\nserver\n\n${machine.userHome}:\nwords\nmine\n`)
    await sh('touch notes/new data/new server/new; echo kept > $XDG_CACHE_HOME/file')
    expect(['notes', 'data', 'server'].map((name) => existsSync(join(machine.home.folder, name, 'new')))).toEqual([
      false,
      true,
      false,
    ])
    const post = `curl -s -o /dev/null -w '%{http_code} ' -d '{"jsonrpc":"2.0","id":1,"method":"ping"}'`
    const both = (url: string) => `${post} ${url}; ${post} --noproxy '' ${url}`
    expect(await sh(`${both(allowed.url)}; ${both(other.url)}`)).toBe('200 200 000 403 ')
    expect(other.seen).toEqual([])

    const marker = `600.${process.pid}${Date.now()}`
    await expect(sh(`setsid sleep ${marker} >/dev/null 2>&1 & kill -KILL $PPID`)).rejects.toThrow('SIGKILL')
    await expect.poll(() => processesNamed(marker)).toEqual([])
    expect(await sh(`cat $XDG_CACHE_HOME/file; setsid sleep ${marker} >/dev/null 2>&1 &`)).toBe('kept\n')
    await sh('mkdir -p /cache/closed/in && chmod 0 /cache/closed/in /cache/closed')
    await gateway.stop('SIGKILL')
    await expect.poll(() => processesNamed(marker)).toEqual([])
    await machine.home.ok(['servers', 'remove', 'shell'])
    expect(readdirSync(join(machine.home.path, 'sandboxes'))).toEqual([])
  })

  test('is reported as ended by its signal', async () => {
    const { sh } = await machine.serveShell()
    await expect(sh('kill -SEGV $PPID')).rejects.toThrow('was ended by SIGSEGV')
  })
})

// Only real root can make a file of another user.
if (process.getuid?.() === 0) {
  test("a server of root keeps other users' files", async ({ onTestFinished }) => {
    const machine = new Machine(USERS[0], build.command)
    onTestFinished(() => machine.remove())
    chownSync(machine.write('theirs', 'words\n', 0o600), 65534, 65534)
    expect(await (await machine.serveShell()).sh('cat theirs; stat -c %u theirs')).toBe('words\n65534\n')
  })
}
