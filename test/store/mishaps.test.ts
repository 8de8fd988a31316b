import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { SqliteWriter } from '../../src/store/db/sqlite/writer.ts'
import { Running } from '../support/cli.ts'
import { ON_POSTGRES } from '../support/home.ts'
import { call, hold } from './calls.ts'
import { newHome } from './fixture.ts'

/** By another process, since closing a file here would drop this one's SQLite locks. */
const copy = (from: string, to: string) => execFileSync('cp', [from, to])

/** A home whose store has moved on, twice, since `older` was copied. `newerLog` is what a kill would have left. */
async function homeWithOlderCopy() {
  const { home, open } = newHome()
  const [file, older, newer, newerLog] = ['home/sablegw.db', 'older', 'newer', 'newer-wal'].map((name) =>
    join(home.folder, name),
  )
  for (const session of [1, 2, 3]) {
    const store = await open()
    await call(store)
    if (session === 3) {
      copy(file, newer)
      copy(`${file}-wal`, newerLog)
    }
    await store.close()
    if (session === 1) copy(file, older)
  }
  return { home, open, file, older, newer, newerLog }
}

describe.skipIf(ON_POSTGRES)('on SQLite', () => {
  test('an older copy is refused until it is restored, which puts the fork on record', async () => {
    const { home, open, file, older } = await homeWithOlderCopy()
    copy(older, file)
    await expect(open()).rejects.toThrow(
      /older copy: its ledger ends at record 1, but once reached 3.*"sablegw restore"/,
    )
    await home.ok(['restore', older])
    const store = await open()
    expect(await store.records.list({ after: 1 })).toMatchObject([{ kind: 'restore', backup_seq: 1, abandoned_seq: 3 }])
    await store.close()
    copy(join(home.folder, 'newer'), file)
    await expect(open()).rejects.toThrow(/from before the last restore/)
  })

  test('an older copy under the newer log is refused, and the right file under it is not', async () => {
    const { open, file, older, newer, newerLog } = await homeWithOlderCopy()
    copy(newerLog, `${file}-wal`)
    copy(older, file)
    for (const _again of [1, 2]) await expect(open()).rejects.toThrow(/older copy.*"sablegw restore"/)
    copy(newer, file)
    expect(await call(await open())).toMatchObject({ seq: 4 })
  })

  test('a deleted store is refused, with the way to start afresh', async () => {
    const { home, open, file } = await homeWithOlderCopy()
    rmSync(file)
    const { code, stderr } = await home.run(['serve', '--port', '0'])
    expect([code, stderr]).toEqual([1, expect.stringMatching(/is gone.*record 3.*"sablegw restore"/)])
    rmSync(/delete (\S+)\.\n/.exec(stderr)[1])
    expect(await call(await open())).toMatchObject({ seq: 1 })
  })

  // Only Linux says who holds a lock.
  test.runIf(process.platform === 'linux')('a suspended process that holds the write lock is named', async () => {
    const { home, open } = newHome()
    const store = await open()
    const script = `const db = require('better-sqlite3')(process.argv[1]); db.exec('BEGIN IMMEDIATE'); console.error('locked')
      process.stdin.on('end', () => db.close()).resume()`
    const holder = new Running([process.execPath, '-e', script, join(home.path, 'sablegw.db')])
    await holder.waitFor(/locked/)
    holder.child.kill('SIGSTOP')
    const reason = await store.whyNotRecording().finally(() => holder.stop('SIGKILL'))
    expect(reason).toMatch(new RegExp(`locked by process ${holder.child.pid} \\(\\w+\\), which is suspended`))
    await call(store)
    expect(await store.whyNotRecording()).toBeUndefined()
  })

  test('a hold whose commit went through, but was reported as failed, is given back', async () => {
    const store = await newHome().open()
    const sync = vi.spyOn(SqliteWriter.prototype, 'sync').mockRejectedValueOnce(new Error('The sync failed.'))
    await expect(hold(store).finally(() => sync.mockRestore())).rejects.toThrow('The sync failed.')
    const spared = await hold(store)
    expect(await store.ledger.openHolds()).toHaveLength(2)
    await expect.poll(() => store.ledger.openHolds()).toEqual([spared])
    expect(await store.records.list({})).toMatchObject([{ status: 'error', cost_micro_usd: 0 }])
  })
})
