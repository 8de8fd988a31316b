// What the rules cost, and how well secrets are told from ordinary text.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { SURROUNDINGS, secretMakers } from '../../test/rules/made-up-secrets.js'
import { absolute, figure, median, relative } from '../rows.js'
import { Sablegw } from '../systems/sablegw.js'
import { startUpstream } from '../systems/upstream.js'
import { ratesInTurn } from '../wrk.js'

const ROOT = fileURLToPath(new URL('../..', import.meta.url))
const SAMPLES_A_KIND = 200

export async function rules(settings) {
  // The call is private and outbound, so the flow rule both notes it and checks it.
  const labels = ['--untrusted', 'tool_0', '--outbound', 'sm*', '--allow-unknown-tools']
  const gateway = await Sablegw.start(settings, await startUpstream(), labels)
  const lists = '--tools mock/@read-only,sm*,tool_* --deny tool_1*,tool_2 --approve mock/@read-only,tool_3*'
  const keys = [
    gateway.key,
    await gateway.createKey(`ruled --budget 100000 ${lists} --flow deny`),
    await gateway.createKey('screened --budget 100000 --secrets redact'),
  ]
  const targets = await Promise.all(keys.map((key) => gateway.target({ key })))
  const [plain, ruled, screened] = await ratesInTurn(targets, settings)
  await gateway.finish()
  const note = `a plain key does ${figure(plain)}`
  return [
    relative('Small calls with patterns, classes and the flow rule', '/s', { sablegw: ruled }, plain, {
      atLeast: [0.9],
      note,
    }),
    relative('Small calls with secret detection', '/s', { sablegw: screened }, plain, { note }),
  ]
}

/** The texts of the files under these folders of the repository that have such a name. */
function filesIn(folders, name) {
  return folders.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && name.test(entry.name))
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8')),
  )
}

const packages = (names) => names.split(' ').map((name) => `node_modules/${name}/`)

const ORDINARY = {
  code: () => filesIn(['src', ...packages('undici hono ajv oidc-provider pg')], /\.(js|ts|tsx)$/),
  lockfiles: () =>
    ['package-lock.json', 'bench/peers/package-lock.json'].map((file) => readFileSync(join(ROOT, file), 'utf8')),
  prose: () => filesIn(['docs', 'node_modules/'], /\.md$/),
}

async function loadDetector() {
  const contents = "export * from './src/policy/secrets.ts'; export * from './src/wire/json.ts'"
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: ROOT },
    bundle: true,
    format: 'esm',
    write: false,
  })
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].contents).toString('base64')}`)
}

/** In this process: each text is one string of a result, as a server would send it. */
export async function secrets() {
  const { readJson, redactJson } = await loadDetector()
  const resultOf = (text) => readJson(Buffer.from(JSON.stringify({ content: [{ type: 'text', text }] })))
  const rows = []
  for (const [name, read] of Object.entries(ORDINARY)) {
    const results = read().map(resultOf)
    const megabytes = results.reduce((sum, { source }) => sum + source.length, 0) / 1e6
    const search = () => results.flatMap((result) => redactJson(result).kinds)
    const rates = Array.from({ length: 7 }, () => {
      const start = performance.now()
      search()
      return (1000 * megabytes) / (performance.now() - start)
    })
    const found = search()
    const note = `${found.length} found in ${figure(megabytes)} MB${found.length > 0 ? `: ${[...new Set(found)].join(', ')}` : ''}`
    rows.push(absolute(`Secret detection in ${name}`, 'MB/s', { sablegw: median(rates) }, { atLeast: [100], note }))
  }
  const missed = []
  const makers = Object.entries(secretMakers(20_270_104))
  for (const [kind, make] of makers) {
    for (let sample = 0; sample < SAMPLES_A_KIND; sample++) {
      const [, text] = make()
      if (redactJson(resultOf(SURROUNDINGS[sample % SURROUNDINGS.length](text))).kinds[0] !== kind) missed.push(kind)
    }
  }
  const misses = [...new Set(missed)].map((kind) => `${missed.filter((one) => one === kind).length} ${kind}`)
  const note = `${SAMPLES_A_KIND} of each of ${makers.length} kinds; missed: ${misses.join(', ') || 'none'}`
  const sablegw = 100 * (1 - missed.length / (SAMPLES_A_KIND * makers.length))
  return [...rows, absolute('Made-up secrets that are found', '%', { sablegw }, { note })]
}
