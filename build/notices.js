import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from './paths.js'

/** The licences of the bundled libraries ask that their text travels with every copy. */
export function writeNotices(inputs) {
  const packages = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []))
  const notices = [...packages].sort().map((folder) => noticeOf(join(ROOT, folder)))
  writeFileSync(join(ROOT, 'dist/THIRD-PARTY-NOTICES.txt'), notices.join(`\n${'-'.repeat(80)}\n`))
}

function noticeOf(folder) {
  const read = (name) => readFileSync(join(folder, name), 'utf8')
  const { name, version, license } = JSON.parse(read('package.json'))
  const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file))
  return [`${name} ${version} (${license})`, ...texts.map(read)].join('\n\n')
}
