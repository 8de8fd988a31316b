import { appendFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { ROOT } from './paths.js'

const NOTICES = join(ROOT, 'dist/THIRD-PARTY-NOTICES.txt')
const RULE = `\n${'-'.repeat(80)}\n`

/** The licences of the bundled libraries ask that their text travels with every copy. */
export function writeNotices(inputs) {
  const packages = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []))
  const notices = [...packages].sort().map((folder) => noticeOf(join(ROOT, folder)))
  writeFileSync(NOTICES, notices.join(RULE))
}

/** The binary holds Node too. Its licence is where its installer, an archive of it or Debian leaves it. */
export function addNodeLicence() {
  const places = ['LICENSE', '../LICENSE', '../share/doc/nodejs/LICENSE', '../share/doc/nodejs/copyright']
  const file = places.map((place) => join(dirname(process.execPath), place)).find(existsSync)
  if (!file) throw new Error(`There is no licence beside ${process.execPath}; build with a Node from nodejs.org.`)
  appendFileSync(NOTICES, `${RULE}Node.js ${process.versions.node}\n\n${readFileSync(file, 'utf8')}`)
}

function noticeOf(folder) {
  const read = (name) => readFileSync(join(folder, name), 'utf8')
  const { name, version, license } = JSON.parse(read('package.json'))
  const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file))
  return [`${name} ${version} (${license})`, ...texts.map(read)].join('\n\n')
}
