import { writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { output, scratchPath } from './processes.js'
import { N, smallCall } from './workloads.js'

const SCRIPT = fileURLToPath(new URL('check.lua', import.meta.url))
let runs = 0

/**
 * Loads `target` with a workload. A target is `{url, headers}`, where a list of header sets is taken in turn, and
 * says whether it `filters` listings and is `ours`. Times are in milliseconds.
 */
export async function wrk(target, workload, { seconds, connections = 32 }) {
  const { body, listing, events, expect = [] } = workload
  // The peers refuse an Accept without SSE, and are told by a setting instead.
  const accept = workload.collapse && target.ours ? { accept: 'application/json' } : {}
  const job = {
    // Ids never repeat, since a call left over from the last run may still be in flight.
    first: ++runs * 1e8,
    headers: [target.headers].flat().map((headers) => ({ ...headers, ...accept })),
    body: body.split(N),
    expect: target.ours && !listing ? [...expect, '"sable_receipt"'] : expect,
    hidden: target.filters ? workload.hidden : undefined,
    listing,
    events,
  }
  const file = scratchPath('job.lua')
  writeFileSync(file, `return ${lua(job)}`)
  const flags = ['-t1', `-c${connections}`, `-d${Math.ceil(seconds)}s`, '--timeout', '30s', '-s', SCRIPT]
  const printed = await output(['wrk', ...flags, target.url, '--', file])
  const fields = printed.match(/^RESULT\t(.*)/m)[1].split('\t')
  const [correct, wrong, microseconds, p50, p99, max] = fields.map(Number)
  if (target.ours && (wrong > 0 || correct === 0)) {
    throw new Error(`${correct} correct answers, and ${wrong} wrong or lost: ${fields.at(-1)}`)
  }
  target.count?.(listing ? 0 : correct)
  return { correct, wrong, rate: (correct * 1e6) / microseconds, p50: p50 / 1000, p99: p99 / 1000, max: max / 1000 }
}

/** Runs the load until the JIT has settled, and then measures it. */
export async function warmWrk(target, workload, settings) {
  await wrk(target, workload, settings)
  return wrk(target, workload, settings)
}

/** The small-call rates of several targets, taken a second at a time in turn, so that drift falls on all alike. */
export async function ratesInTurn(targets, { seconds }) {
  const load = (target, seconds) => wrk(target, smallCall(target.tool ?? 'small'), { seconds })
  const rates = targets.map(() => 0)
  for (const target of targets) await load(target, seconds)
  for (let round = 0; round < seconds; round++) {
    for (const [index, target] of targets.entries()) rates[index] += (await load(target, 1)).rate / seconds
  }
  return rates
}

function lua(value) {
  if (typeof value === 'string') return `[====[${value}]====]`
  if (typeof value !== 'object') return `${value ?? 'nil'}`
  if (Array.isArray(value)) return `{${value.map(lua).join()}}`
  return `{${Object.entries(value).map(([key, item]) => `["${key}"]=${lua(item)}`)}}`
}
