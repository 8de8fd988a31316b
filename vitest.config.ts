import { defineConfig } from 'vitest/config'
import { buildPortal } from './build/portal.js'

export default defineConfig({
  define: (await buildPortal()).define,
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'build/vitest-setup.js',
    testTimeout: 30_000,
    hookTimeout: 30_000,
    expect: { poll: { timeout: 20_000 } },
  },
})
