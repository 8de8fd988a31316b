import { build } from 'esbuild'
import { ROOT } from './paths.js'

/** The program of the store's threads, as text for the bundle. It is small, so a thread starts quickly and stays light. */
export async function buildStoreThread() {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: ['src/store/threads/main.ts'],
    bundle: true,
    write: false,
    platform: 'node',
    target: 'node20.19',
    format: 'cjs',
    minifySyntax: true,
    minifyWhitespace: true,
    external: ['bindings'],
    define: { 'import.meta.url': 'PROGRAM_ORIGIN' },
    banner: { js: "'use strict';const PROGRAM_ORIGIN = require('node:worker_threads').workerData.origin;" },
    logLevel: 'warning',
  })
  return { define: { STORE_THREAD: JSON.stringify(outputFiles[0].text) } }
}
