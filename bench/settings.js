import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { bundle } from '../build/bundle.js'
import { BINARY, BUNDLE, ROOT } from '../build/paths.js'
import { OUTPUT } from './processes.js'
import { FLOOR, PEERS, PEERS_FOLDER } from './systems/rivals.js'

export const OPTIONS = {
  seconds: {
    type: 'string',
    default: '4',
    help: 'scales the length of each measurement and of its warm-up',
  },
  'soak-seconds': { type: 'string', default: '600', help: 'length of the soak' },
  receipts: { type: 'string', default: '1000000', help: 'size of the large ledger' },
  postgres: { type: 'boolean', help: 'run crash and soak with the store in PostgreSQL' },
  'no-peers': { type: 'boolean', help: 'measure sablegw alone' },
  bundle: { type: 'boolean', help: 'run the bundle on this Node, not the binary' },
  'cpu-prof': { type: 'boolean', help: 'as --bundle, with a profile of each serve in dist/bench/profiles' },
  help: { type: 'boolean', help: 'print this' },
}

/** Builds and installs what the options call for. */
export async function prepare(values) {
  const profile = values['cpu-prof']
  const rivals = values['no-peers'] ? [] : [...PEERS, FLOOR]
  const settings = {
    seconds: wholeNumber(values, 'seconds'),
    soakSeconds: wholeNumber(values, 'soak-seconds'),
    receipts: wholeNumber(values, 'receipts'),
    postgres: values.postgres,
    rivals,
    peerNode: peerNode(),
    profileFlags: profile ? ['--cpu-prof', `--cpu-prof-dir=${join(OUTPUT, 'profiles')}`] : [],
  }
  if (rivals.length > 0 && !existsSync(join(PEERS_FOLDER, 'node_modules'))) {
    execFileSync('npm', ['ci', '--ignore-scripts'], { cwd: PEERS_FOLDER, stdio: ['ignore', 2, 2] })
  }
  return { ...settings, command: await buildCommand(values.bundle || profile) }
}

function wholeNumber(values, name) {
  if (!/^[1-9]\d*$/.test(values[name])) throw new Error(`--${name} takes a whole number above 0.`)
  return Number(values[name])
}

/** Peers are about a fifth faster on the current LTS than on Node 20. `.ci/tools` installs it here. */
function peerNode() {
  const lts = process.env.NODE_LTS ?? join(homedir(), '.cache/sablegw-tools/node-lts/bin/node')
  return existsSync(lts) ? lts : process.execPath
}

async function buildCommand(useBundle) {
  if (useBundle) {
    await bundle()
    return [process.execPath, BUNDLE]
  }
  if (process.env.SABLEGW_COMMAND) return JSON.parse(process.env.SABLEGW_COMMAND)
  execFileSync(process.execPath, [join(ROOT, 'build/binary.js')], { stdio: ['ignore', 2, 2] })
  return [BINARY]
}
