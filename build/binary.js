import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { basename, delimiter, dirname, join } from 'node:path'
import { bundle } from './bundle.js'
import { addNodeLicence } from './notices.js'
import { BINARY, ROOT } from './paths.js'

const require = createRequire(import.meta.url)
const { default: sea } = require('@yao-pkg/pkg/lib-es5/sea.js')
const { version } = require('../package.json')
const ADDONS = {
  'better_sqlite3.node': require.resolve('better-sqlite3/build/Release/better_sqlite3.node'),
  'sodium-native.node': require.resolve(
    `sodium-native/prebuilds/${process.platform}-${process.arch}/sodium-native.node`,
  ),
}

mkdirSync(dirname(BINARY), { recursive: true })
const work = mkdtempSync(join(ROOT, 'dist/.binary-'))
try {
  const draft = join(work, basename(BINARY))
  await pack(draft)
  prove(draft)
  renameSync(draft, BINARY)
  console.log(`Built ${BINARY}: sablegw ${version} on Node ${process.version}`)
} finally {
  rmSync(work, { recursive: true, force: true })
}

/** Joins the Node that runs this script, the bundle and the addons in one file. */
async function pack(output) {
  const main = join(work, 'sablegw.cjs')
  await bundle({ outfile: main })
  addNodeLicence()
  const seaConfig = { useCodeCache: true, assets: ADDONS }
  const canInject = execFileSync(process.execPath, ['--help'], { encoding: 'utf8' }).includes('--build-sea')
  await (canInject ? injectWithNode : injectWithPostject)(main, output, seaConfig)
  // Apple silicon runs no unsigned program. pkg's own signing step expects the layout of its classic mode.
  if (process.platform === 'darwin') execFileSync('codesign', ['--force', '--sign', '-', output])
}

function injectWithNode(main, output, seaConfig) {
  const config = join(work, 'sea.json')
  writeFileSync(config, JSON.stringify({ main, output, disableExperimentalSEAWarning: true, ...seaConfig }))
  execFileSync(process.execPath, ['--build-sea', config])
}

async function injectWithPostject(main, output, seaConfig) {
  // It damages the symbol table there, and the binary can then load no addon: github.com/nodejs/postject/issues/105
  if (process.platform === 'linux' && process.arch === 'arm64') throw new Error('On linux-arm64, build with Node 26.')
  // pkg runs `node`, which must be this one for the code cache to fit, and `npx postject` in the temporary folder,
  // which finds our postject only from inside the checkout.
  process.env.PATH = dirname(process.execPath) + delimiter + process.env.PATH
  process.env.TMPDIR = process.env.TEMP = work
  const platform = { darwin: 'macos', win32: 'win' }[process.platform] ?? process.platform
  const target = { nodeRange: `node${process.versions.node}`, platform, arch: process.arch, output }
  await sea(main, { useLocalNode: true, targets: [target], seaConfig })
}

/** pkg hides a failed injection and leaves a bare Node, so make the result open a store and name its signer. */
function prove(binary) {
  const args = ['receipts', 'signer', '--json', '--home', join(work, 'home')]
  const printed = execFileSync(binary, args, { cwd: work, encoding: 'utf8', stdio: 'pipe' })
  if (!JSON.parse(printed).signer) throw new Error(`The binary printed no signer: ${printed}`)
}
