import { build } from 'esbuild'
import { ROOT } from './paths.js'

/** A thread's program, as text for the bundle. It is small, so the thread starts quickly and stays light. */
async function threadProgram(entry, options) {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: [entry],
    bundle: true,
    write: false,
    platform: 'node',
    target: 'node20.19',
    format: 'cjs',
    minifySyntax: true,
    minifyWhitespace: true,
    banner: { js: "'use strict';" },
    logLevel: 'warning',
    ...options,
  })
  return JSON.stringify(outputFiles[0].text)
}

export const buildStoreThread = () =>
  threadProgram('src/store/threads/main.ts', {
    external: ['bindings'],
    define: { 'import.meta.url': 'PROGRAM_ORIGIN' },
    banner: { js: "'use strict';const PROGRAM_ORIGIN = require('node:worker_threads').workerData.origin;" },
  })

export const buildReadingThread = () => threadProgram('src/receipts/large/thread.ts')
