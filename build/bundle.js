import { mkdir, rename, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { build } from 'esbuild'
import { buildAnswerSchemas } from './answer-schemas.js'
import { keepClassNames } from './class-names.js'
import { writeNotices } from './notices.js'
import { BUNDLE, ROOT } from './paths.js'
import { buildPortal } from './portal.js'
import { buildReadingThread, buildStoreThread } from './threads.js'

/** esbuild escapes all but regular expressions, and one wide character makes V8 keep the whole text at twice its size. */
const asAscii = (code) =>
  code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)

/**
 * esbuild wraps each module in an object whose one key is its path. V8 would make a hidden class for each of them, which
 * takes a tenth of the time of `--help`, but it makes none for an object without a prototype.
 */
const withPlainWrappers = (code) => code.replace(/\b(?:__esm|__commonJS)\(\s*\{/g, '$&__proto__:null,')

/** Bundles the product and its libraries into the one file that Node, Deno and the binary all run. */
export async function bundle({ entry = 'src/cli/main.ts', outfile = BUNDLE } = {}) {
  const portal = await buildPortal()
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: [entry],
    outfile,
    bundle: true,
    write: false,
    metafile: true,
    platform: 'node',
    target: 'node20.19',
    format: 'cjs',
    mainFields: ['module', 'main'],
    // Also inlines constants, which bundling turns into variables that the JSON reader would load for every byte.
    minifySyntax: true,
    // Every start reads the whole text. Names stay, for profiles and stack traces.
    minifyWhitespace: true,
    lineLimit: 200,
    legalComments: 'none',
    // better-sqlite3 is handed its addon, so it never searches for one.
    external: ['bindings'],
    // A binary with a code cache has no import(). Modules imported that way still run only when asked for.
    supported: { 'dynamic-import': false },
    define: {
      'import.meta.url': '__filename',
      ...portal.define,
      STORE_THREAD: await buildStoreThread(),
      READING_THREAD: await buildReadingThread(),
      ...buildAnswerSchemas(),
    },
    plugins: [keepClassNames],
    banner: { js: "'use strict';" },
    logLevel: 'warning',
  })
  // Renamed into place, so that a test which is running meanwhile never starts half a file.
  const draft = `${outfile}.${process.pid}`
  const code = withPlainWrappers(asAscii(outputFiles[0].text)).replace(/^(#!.*\n)?/, '#!/usr/bin/env node\n')
  await mkdir(dirname(outfile), { recursive: true })
  await writeFile(draft, code, { mode: 0o755 })
  await rename(draft, outfile)
  writeNotices([...Object.keys(metafile.inputs), ...portal.inputs, 'node_modules/sodium-native/'])
}
