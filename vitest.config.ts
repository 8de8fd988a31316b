import { defineConfig } from 'vitest/config'
import { buildPortal } from './build/portal.js'
import { buildReadingThread } from './build/threads.js'

export default defineConfig({
  define: { ...(await buildPortal()).define, READING_THREAD: await buildReadingThread() },
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'build/vitest-setup.js',
    // Most tests wait on child processes and timers, so more run at once than there are cores.
    maxWorkers: Number(process.env.TEST_WORKERS ?? 4),
    testTimeout: 30_000,
    hookTimeout: 30_000,
    expect: { poll: { timeout: 20_000 } },
  },
})
