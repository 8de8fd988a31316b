import { expect, test } from 'vitest'
import { siteForEachTest } from '../ledger/site.ts'
import { call } from '../store/calls.ts'
import { COMMAND, Running } from '../support/cli.ts'

const site = siteForEachTest()

/** Copies the home to a small disk of its own, fills that, and prints one line for each step. */
const SCRIPT = `
  cp -a "$FROM" "$SABLE_HOME"
  cat /dev/zero > "$DISK/filler" 2> /dev/null
  free() { df -k --output=avail "$DISK" | tail -1; }
  free
  "$@" doctor | grep -c '^failed *disk'
  "$@" prune --before 2999-01-01 > /dev/null; echo $?
  free
  "$@" doctor > /dev/null; echo $?
  "$@" receipts export | "$@" receipts verify - --complete > /dev/null; echo $?
  stat -c %s "$SABLE_HOME/reserve"`

test('on a full disk doctor fails, and prune frees space', async () => {
  await site.withStore(async (store) => {
    for (let batch = 0; batch < 20; batch++) await Promise.all(Array.from({ length: 1000 }, () => call(store)))
  })
  const disk = site.inFolder('disk')
  const env = { FROM: site.home.path, DISK: disk, SABLE_HOME: `${disk}/home`, SABLE_MASTER_KEY_FILE: undefined }
  const smallDisk = ['bwrap', '--dev-bind', '/', '/', '--size', `${24 << 20}`, '--tmpfs', disk]
  const { stdout, stderr } = await new Running([...smallDisk, 'sh', '-c', SCRIPT, 'sh', ...COMMAND], { env }).exited
  const [freeBefore, diskFailures, pruned, freeAfter, examined, verified, reserve] = stdout.split('\n').map(Number)
  expect({ freeBefore, diskFailures, pruned, examined, verified }, stderr).toEqual({
    freeBefore: 0,
    diskFailures: 1,
    pruned: 0,
    examined: 0,
    verified: 0,
  })
  expect(freeAfter).toBeGreaterThan(5000)
  expect(reserve).toBeGreaterThan(1e6)
})
