import { constants, type NodeGCPerformanceDetail, type PerformanceEntry, PerformanceObserver } from 'node:perf_hooks'
import { getHeapStatistics, setFlagsFromString } from 'node:v8'

/** V8 would let the heap grow fourfold between full collections. Less than twofold slows large answers. */
const USUAL_PERCENT = 100
/** Full collections closer together than this hold up calls. */
const OFTEN_MS = 1000
const ROOM_BYTES = 200e6

type Collection = PerformanceEntry & { detail: NodeGCPerformanceDetail }

const growBy = (percent: number): void => setFlagsFromString(`--heap-growing-percent=${Math.round(percent)}`)

/**
 * Keeps the heap small, except while large messages pass. V8 counts their buffers against the heap's limit, and a small
 * heap would be collected whole after every few of them.
 */
export function limitHeapGrowth(): void {
  let lastFullAt = Number.NEGATIVE_INFINITY
  growBy(USUAL_PERCENT)
  new PerformanceObserver((list) => {
    for (const { detail, startTime } of list.getEntries() as Collection[]) {
      if (detail.kind !== constants.NODE_PERFORMANCE_GC_MAJOR) continue
      const room = startTime - lastFullAt < OFTEN_MS ? ROOM_BYTES : 0
      growBy(Math.max(USUAL_PERCENT, (100 * room) / getHeapStatistics().used_heap_size))
      lastFullAt = startTime
    }
  }).observe({ entryTypes: ['gc'] })
}
