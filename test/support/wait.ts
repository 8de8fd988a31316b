import { vi } from 'vitest'

/** Tries a check until it stops throwing, and gives its value. */
export const until = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 20_000, interval: 5 })
