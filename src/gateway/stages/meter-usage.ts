import { readMeters, type UsageMeter } from '../../policy/metering.ts'
import { Refusal } from '../../policy/refusal.ts'
import type { Call } from '../call.ts'
import type { Answer, Next, Stage } from '../stage.ts'

/** Prices a result by the usage that it reports. One that does not say what it cost is withheld. */
export const meterUsage: Stage = (call, next) => {
  const { meters } = call.grant.server
  return call.request.tool && meters?.length ? meter(call, next, meters) : next(call)
}

async function meter(call: Call, next: Next, meters: UsageMeter[]): Promise<Answer> {
  const answer = await next(call)
  if (answer instanceof Refusal || answer.outcome.failure || answer.outcome.response?.member !== 'result') return answer
  const { outcome } = answer
  const result = answer.outcome.response.body
  const readings = readMeters(meters, result)
  const missing = readings.find(({ quantity }) => quantity === null)
  const usage = readings.reduce((sum, { cost_micro_usd }) => sum + cost_micro_usd, 0)
  call.cost = Math.max(call.price, usage)
  call.extras = { ...call.extras, metered: readings }
  // A server that asks for input has not finished, and reports its usage in the last round.
  if (!missing || result.get('resultType')?.string() === 'input_required') return answer
  outcome.response = undefined
  outcome.failure = new Refusal(
    'upstream_unusable',
    `The tool ran, but the server "${call.grant.server.name}" gave no valid usage figure at ${missing.path}, so its result is withheld. Tell the operator.`,
  )
  return answer
}
