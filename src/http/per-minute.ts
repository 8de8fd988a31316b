import { addToWindow, emptyWindow, windowSum } from '../policy/minute-window.ts'

/** Makes a function that counts one use, and throws `refusal()` once a minute has had more than its share. */
export function perMinute(limit: number, refusal: () => Error): () => void {
  const window = emptyWindow()
  return () => {
    const now = performance.now()
    if (windowSum(window, now) >= limit) throw refusal()
    addToWindow(window, 1, now)
  }
}
