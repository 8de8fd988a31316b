import { defineConfig } from 'vitest/config'
import { portalDefine } from './build/portal.js'

export default defineConfig({
  define: await portalDefine(),
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'build/vitest-setup.js',
    testTimeout: 30_000,
    hookTimeout: 30_000,
  },
})
