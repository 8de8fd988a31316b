import { figure } from './rows.js'
import { FLOOR, PEERS } from './systems/rivals.js'

const SYSTEMS = ['sablegw', ...PEERS, FLOOR]
const line = (cells) => `| ${cells.join(' | ')} |`
const COLUMNS = ['Work', ...SYSTEMS, 'Ratio', 'Must', 'Aim', 'Verdict', 'Note']

export const TABLE_HEAD = `${line(COLUMNS)}\n${line(COLUMNS.map(() => '---'))}`

export function tableRow({ label, unit, figures = {}, score, scoreUnit, atLeast, atMost, verdict, note }) {
  const ratio = (value) => figure(value) && `${figure(value)}x`
  const bound = (limit) => `${atLeast ? '≥' : '≤'} ${scoreUnit === 'x' ? ratio(limit) : figure(limit)}`
  const [must, aim] = (atLeast ?? atMost ?? []).map(bound)
  const shown = SYSTEMS.map((name) => figure(figures[name]))
  const remark = note?.replace(/[\s|]+/g, ' ')
  return line([
    unit ? `${label} (${unit})` : label,
    ...shown,
    scoreUnit === 'x' ? ratio(score) : '',
    must,
    aim,
    verdict,
    remark,
  ])
}
