import { MINUTE_MS } from './periods.ts'

/**
 * What was added in the last minute, in one slot a second. A slot leaves the window a minute after its last
 * addition, so no span of 60 seconds ever holds more than the sum says.
 */
export interface MinuteWindow {
  sum: number
  slots: [lastAt: number, amount: number][]
}

export const emptyWindow = (): MinuteWindow => ({ sum: 0, slots: [] })

const sameSecond = (a: number, b: number): boolean => Math.floor(a / 1000) === Math.floor(b / 1000)

export function windowSum(window: MinuteWindow, now: number): number {
  for (let slot = window.slots[0]; slot && slot[0] + MINUTE_MS <= now; slot = window.slots[0]) {
    window.sum -= slot[1]
    window.slots.shift()
  }
  // What was added while the clock was ahead would otherwise stay until that time comes.
  for (let slot = window.slots.at(-1); slot && slot[0] - MINUTE_MS >= now; slot = window.slots.at(-1)) {
    window.sum -= slot[1]
    window.slots.pop()
  }
  return window.sum
}

export function addToWindow(window: MinuteWindow, amount: number, now: number): void {
  window.sum = windowSum(window, now) + amount
  const last = window.slots.at(-1)
  if (last && (now < last[0] || sameSecond(last[0], now))) {
    last[0] = Math.max(last[0], now)
    last[1] += amount
  } else window.slots.push([now, amount])
}

export function takeFromWindow(window: MinuteWindow, amount: number, addedAt: number): void {
  const slot = window.slots.find(([lastAt]) => sameSecond(lastAt, addedAt))
  if (!slot || slot[1] < amount) return
  slot[1] -= amount
  window.sum -= amount
}

export function secondsUntilBelow(window: MinuteWindow, limit: number, now: number): number {
  let sum = window.sum
  for (const [lastAt, amount] of window.slots) {
    sum -= amount
    if (sum < limit) return Math.max(1, Math.ceil((lastAt + MINUTE_MS - now) / 1000))
  }
  return MINUTE_MS / 1000
}
