// Draws the races of a results file as SVG: `node bench/chart.js RESULTS.json > docs/performance.svg`.
import { readFileSync } from 'node:fs'
import { figure } from './rows.js'
import { PEERS } from './systems/rivals.js'

const SYSTEMS = ['sablegw', ...PEERS]
const [WIDTH, LABELS, BARS, BAR, GROUP, TOP] = [860, 290, 440, 14, 60, 64]

const STYLE = `
  text { font: 12px system-ui, sans-serif; fill: #59636e }
  .strong { font-weight: 600; fill: #1f2328 }
  .paper { fill: #fff } .sablegw { fill: #0b7a75 } .civic { fill: #8c959f } .mcp-proxy { fill: #c8d1da }
  @media (prefers-color-scheme: dark) {
    text { fill: #9198a1 } .strong { fill: #f0f6fc }
    .paper { fill: #0d1117 } .sablegw { fill: #3fc1b9 } .civic { fill: #768390 } .mcp-proxy { fill: #444c56 }
  }`

const { rows } = JSON.parse(readFileSync(process.argv[2]))
const races = rows.filter(({ unit, figures }) => unit === '/s' && PEERS.some((name) => name in figures))
const height = TOP + races.length * GROUP

const legend = SYSTEMS.map(
  (name, index) => `<rect class="${name}" x="${LABELS + index * 100}" y="36" width="10" height="10"/>
<text x="${LABELS + index * 100 + 15}" y="45">${name}</text>`,
)

/** Each race has its own scale, since their rates lie far apart. */
function group({ label, figures, score }, index) {
  const present = SYSTEMS.filter((name) => name in figures)
  const longest = Math.max(...present.map((name) => figures[name]))
  const bars = present.map((name, place) => {
    const [width, y] = [Math.round((figures[name] / longest) * BARS), place * (BAR + 2)]
    const ours = name === 'sablegw'
    const caption = figures[name]
      ? figure(figures[name]) + (ours && score ? ` (${figure(score)}x)` : '')
      : 'no correct answer'
    return `<rect class="${name}" y="${y}" width="${width}" height="${BAR}" rx="2"/>
<text${ours ? ' class="strong"' : ''} x="${width + 6}" y="${y + 11}">${caption}</text>`
  })
  return `<g transform="translate(${LABELS} ${TOP + index * GROUP})">
<text class="strong" x="-12" y="11" text-anchor="end">${label}</text>
${bars.join('\n')}
</g>`
}

console.log(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" role="img">
<title>Correct answers a second on one core</title>
<style>${STYLE}
</style>
<rect class="paper" width="${WIDTH}" height="${height}"/>
<text class="strong" x="${LABELS}" y="22">Correct answers a second. Each group has its own scale.</text>
${[...legend, ...races.map(group)].join('\n')}
</svg>`)
