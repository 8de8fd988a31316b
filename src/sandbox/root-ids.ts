/** Bubblewrap maps only the caller's id, which would cost a server run by root the files of every other user. */
import type { ChildProcess } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import type { Duplex } from 'node:stream'

/** CAP_SETGID, CAP_SETUID and CAP_SETFCAP, which it takes to map other ids. */
const MAY_MAP = 0x8000_00c0n
/** None of these gets past a mount. */
const FILE_CAPABILITIES = ['CAP_CHOWN', 'CAP_DAC_OVERRIDE', 'CAP_FOWNER']

/** With these, bubblewrap waits for `mapEveryId`. */
export const ROOT_FLAGS: string[] = [
  ...['--info-fd', '3', '--userns-block-fd', '4'],
  ...FILE_CAPABILITIES.flatMap((name) => ['--cap-add', name]),
]

export function canMapEveryId(): boolean {
  const capabilities = /^CapEff:\s*(\w+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1]
  return process.getuid?.() === 0 && (BigInt(`0x${capabilities ?? 0}`) & MAY_MAP) === MAY_MAP
}

export function mapEveryId(bubblewrap: ChildProcess): void {
  const [info, block] = bubblewrap.stdio.slice(3).map((pipe) => pipe?.on('error', () => {})) as [Duplex, Duplex]
  // Bubblewrap writes the id in one piece.
  info.once('data', (text: Buffer) => {
    const pid = /"child-pid": (\d+)/.exec(text.toString())?.[1]
    try {
      for (const map of ['uid_map', 'gid_map']) {
        const ranges = readFileSync(`/proc/self/${map}`, 'utf8').replace(/(\d+) +\d+ +(\d+)/g, '$1 $1 $2')
        writeFileSync(`/proc/${pid}/${map}`, ranges)
      }
    } catch {
      // Bubblewrap then fails, and says why.
    }
    block.end('\n')
  })
}
