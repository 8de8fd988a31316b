import { PEERS } from './systems/rivals.js'

/**
 * A row of the report. `figures` are by system, in `unit`. Its `score`, in `scoreUnit`, is judged against a target:
 * `{atLeast: [must, aim]}` or `{atMost: [must, aim]}`.
 */
function row(label, unit, figures, score, scoreUnit, { atLeast, atMost, note }) {
  const limits = atLeast ?? atMost ?? []
  const [met, aimMet] = limits.map((limit) => (atLeast ? score >= limit : score <= limit))
  const verdict = Number.isNaN(score) || limits.length === 0 ? '' : aimMet ? 'met, aim too' : met ? 'met' : 'MISSED'
  return { label, unit, figures, score, scoreUnit, atLeast, atMost, verdict, note }
}

/** Our figure against a fixed bound. */
export const absolute = (label, unit, figures, target) => row(label, unit, figures, figures.sablegw, unit, target)

/** Our figure as a multiple of `baseline`. */
export const relative = (label, unit, figures, baseline, target) =>
  row(label, unit, figures, baseline > 0 ? figures.sablegw / baseline : Number.NaN, 'x', target)

/** Of the peers in `results`, the one with the most correct answers a second. */
const fastestPeer = (results) =>
  PEERS.filter((name) => results[name]?.rate > 0).sort((a, b) => results[b].rate - results[a].rate)[0]

/** One field of each system's results, ours as a multiple of the fastest peer's. */
export function againstPeers(label, unit, results, field, target) {
  const figures = Object.fromEntries(Object.entries(results).map(([name, result]) => [name, result[field]]))
  const faulty = Object.entries(results).filter(([, { wrong }]) => field === 'rate' && wrong > 0)
  const notes = [target.note, ...faulty.map(([name, { wrong }]) => `${name} gave ${wrong} wrong answers`)]
  const note = notes.filter(Boolean).join('; ')
  return relative(label, unit, figures, figures[fastestPeer(results)], { ...target, note })
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

/** The median of what `measure` gives in `count` runs, one after another. */
export async function medianOf(count, measure) {
  const values = []
  while (values.length < count) values.push(await measure())
  return median(values)
}

export function figure(value) {
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 }
  return Number.isFinite(value) ? value.toLocaleString('en-US', digits) : ''
}
