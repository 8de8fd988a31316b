const QUIET_MS = 500
const REDRAW_MS = 100
const WIDTH = 30

/** Runs `work`, with a bar on the terminal if it takes a while. It reports fractions from 0 to 1. */
export async function withProgress<T>(
  label: string,
  work: (report: (fraction: number) => void) => Promise<T>,
): Promise<T> {
  let nextDraw = performance.now() + QUIET_MS
  let drawn = false
  function report(fraction: number): void {
    if (!process.stderr.isTTY || performance.now() < nextDraw) return
    const bar = '█'.repeat(Math.round(fraction * WIDTH)).padEnd(WIDTH, '░')
    process.stderr.write(`\r\x1b[K${label} ${bar} ${Math.floor(fraction * 100)}%`)
    nextDraw = performance.now() + REDRAW_MS
    drawn = true
  }
  try {
    return await work(report)
  } finally {
    if (drawn) process.stderr.write('\r\x1b[K')
  }
}
