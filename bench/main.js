// `npm run bench -- --help`. Needs Linux, two cores, wrk, nginx, PostgreSQL and a C compiler.

import { mkdirSync, writeFileSync } from 'node:fs'
import { cpus, totalmem } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { cleanUp, LOAD_CORE, moveTo, OUTPUT, output } from './processes.js'
import { TABLE_HEAD, tableRow } from './report.js'
import { ledger, portal, queries } from './scenarios/large-ledger.js'
import { largeWithFeatures } from './scenarios/large-with-features.js'
import { manyTools, recall } from './scenarios/many-tools.js'
import { oauth } from './scenarios/oauth.js'
import { delegated, oneUrl, tenfold } from './scenarios/overhead.js'
import { cluster, postgres } from './scenarios/postgres.js'
import { quietKey } from './scenarios/quiet-key.js'
import * as race from './scenarios/race.js'
import { rules, secrets } from './scenarios/rules.js'
import { slowDisk } from './scenarios/slow-disk.js'
import { crash, soak } from './scenarios/soaks.js'
import { run, startup } from './scenarios/startup.js'
import { streams } from './scenarios/streams.js'
import { OPTIONS, prepare } from './settings.js'

const { small, sse, text, rows, args, nested, collapsed, relayed, list, stdio } = race
const RACES = { small, sse, text, rows, arguments: args, nested, collapsed, relayed, list, stdio }
const SHARING = { 'two-cores': race.twoCores, 'quiet-key': quietKey, 'slow-disk': slowDisk }
const USUAL = {
  ...RACES,
  ...SHARING,
  'one-url': oneUrl,
  delegated,
  tenfold,
  'large-features': largeWithFeatures,
  startup,
  run,
  streams,
  ledger,
  portal,
  queries,
  'many-tools': manyTools,
  rules,
  secrets,
  oauth,
  postgres,
  cluster,
  crash,
}
const SCENARIOS = { ...USUAL, soak, recall }

const HELP = `npm run bench -- [SCENARIO…] [OPTION…]

Scenarios: ${Object.keys(USUAL).join(' ')}
With none named, all of those run. soak runs only when named, and so does recall, which needs SEARCH_DATA.

${Object.entries(OPTIONS)
  .map(([name, option]) => `--${name.padEnd(14)}${option.help}${option.default ? ` (${option.default})` : ''}`)
  .join('\n')}

SABLEGW_COMMAND, a JSON array, names a build to measure. NODE_LTS names the Node that the peers run on.`

async function main() {
  const { values, positionals } = parseArgs({ options: OPTIONS, allowPositionals: true })
  if (values.help) return console.log(HELP)
  const unknown = positionals.find((name) => !Object.hasOwn(SCENARIOS, name))
  if (unknown) throw new Error(`There is no scenario "${unknown}".\n\n${HELP}`)

  const settings = await prepare(values)
  const machine = await describeMachine(settings)
  await moveTo(LOAD_CORE)
  console.log(`${machine}\n\n${TABLE_HEAD}`)
  const results = []
  for (const scenario of positionals.length > 0 ? positionals : Object.keys(USUAL)) {
    for (const row of await runScenario(scenario, settings)) {
      console.log(tableRow(row))
      results.push({ scenario, ...row })
    }
  }
  const date = new Date().toISOString()
  const file = join(OUTPUT, `results-${date.replace(/\D/g, '').slice(0, 14)}.json`)
  mkdirSync(OUTPUT, { recursive: true })
  writeFileSync(file, JSON.stringify({ date, machine, settings, rows: results }, null, 2))
  console.error(`\nTook ${Math.round(process.uptime())} s. For the chart: node bench/chart.js ${file} > chart.svg`)
}

/** A missed target is a finding. A wrong answer or a ledger that does not add up fails the run. */
async function runScenario(name, settings) {
  try {
    return await SCENARIOS[name](settings)
  } catch (error) {
    process.exitCode = 1
    return [{ label: name, verdict: 'FAILED', note: error.message.slice(-600) }]
  } finally {
    await cleanUp()
  }
}

async function describeMachine({ command, peerNode, rivals, seconds }) {
  const hardware = `${cpus()[0].model}, ${cpus().length} cores, ${Math.round(totalmem() / 2 ** 30)} GiB`
  const ours = `${command.length === 1 ? 'the binary' : 'the bundle'}, built on Node ${process.version}`
  const peers = rivals.length > 0 ? ` Peers on Node ${(await output([peerNode, '--version'])).trim()}.` : ''
  return `${hardware}. sablegw: ${ours}.${peers} One core each, 32 connections, --seconds ${seconds}.`
}

await main().catch((error) => {
  console.error(error.message)
  process.exitCode = 2
})
