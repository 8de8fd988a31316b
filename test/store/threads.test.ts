import { readdirSync, readFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { expect, test } from 'vitest'
import { siteForEachTest } from '../ledger/site.ts'
import { ON_POSTGRES } from '../support/home.ts'
import { RpcCaller } from '../support/rpc.ts'

const site = siteForEachTest()

/** The most bytes that any thread but the one that serves requests has written. */
function writtenOffThread(pid: number) {
  const others = readdirSync(`/proc/${pid}/task`).filter((id) => id !== `${pid}`)
  const count = (id: string) => Number(/wchar: (\d+)/.exec(readFileSync(`/proc/${pid}/task/${id}/io`, 'utf8'))[1])
  return Math.max(...others.map(count))
}

test.runIf(process.platform === 'linux' && availableParallelism() > 1 && !ON_POSTGRES)(
  'commits under load leave the thread that serves requests, and the chain stays whole',
  async () => {
    const key = await site.key('agent --budget 1')
    const gateway = await site.home.serve()
    const [{ pid }, caller] = [gateway.child, site.caller(gateway, key)]
    const admin = new RpcCaller(`${gateway.url}/v1/usage?by=run`, (await site.do('session')).token)
    const receipts = [(await caller.call('echo')).receipt]
    expect(writtenOffThread(pid)).toBeLessThan(100_000)

    // With another process's change in between, as each side must notice what the others have appended.
    for (let round = 0; writtenOffThread(pid) < 500_000; round++) {
      const answers = await Promise.all(Array.from({ length: 16 }, () => caller.call('echo')))
      receipts.push(...answers.map(({ receipt }) => receipt))
      if (round % 4 === 0) await site.key(`other-${round}`)
    }
    expect((await admin.send(undefined, { method: 'GET' })).json.total.calls).toBe(receipts.length)
    await site.do('keys edit agent --budget 0')
    const refused = await Promise.all(Array.from({ length: 16 }, () => caller.call('echo')))
    expect(new Set(refused.map(({ code }) => code))).toEqual(new Set(['budget_exceeded']))

    expect(await gateway.stop()).toMatchObject({ code: 0, stderr: expect.not.stringMatching(/"level":"error"/) })
    expect(await site.verified()).toEqual(receipts.toSorted((a, b) => a.seq - b.seq))
    expect(readdirSync(site.home.path)).not.toContain('sablegw.db-wal')
  },
)
