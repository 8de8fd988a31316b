import { readdirSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { build } from 'esbuild'
import { ROOT } from './paths.js'

const PORTAL = join(ROOT, 'src/portal')

/** Builds the `PORTAL_FILES` constant that the server code reads: the portal's files as text, by URL path. */
export async function buildPortal() {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    metafile: true,
    entryPoints: { main: join(PORTAL, 'main.tsx'), worker: join(PORTAL, 'verify/worker.ts') },
    outdir: PORTAL,
    write: false,
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    jsx: 'automatic',
    jsxImportSource: 'preact',
    logLevel: 'warning',
  })
  const read = (name) => readFileSync(join(PORTAL, name), 'utf8')
  const images = readdirSync(PORTAL).filter((name) => name.endsWith('.svg'))
  const files = Object.fromEntries([
    ['/', read('index.html')],
    ...outputFiles.map(({ path, text }) => [`/${basename(path)}`, text]),
    ...images.map((name) => [`/${name}`, read(name)]),
  ])
  return { define: { PORTAL_FILES: JSON.stringify(files) }, inputs: Object.keys(metafile.inputs) }
}
