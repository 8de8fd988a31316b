import { formatUsd } from '../policy/money.ts'
import type { Store } from '../store/store.ts'
import type { Ending } from './supervisor.ts'

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`

export async function summarise(
  store: Store,
  run: { id: string; agent: string; logFile: string },
  ending: Ending,
): Promise<string> {
  const { calls = 0, refusals = 0, cost_micro_usd = 0 } = (await store.usage.sum('run_id', { run_id: run.id }))[0] ?? {}
  const outcome = ending.stop ? `was stopped. ${ending.stop.sentence}` : `ended with exit code ${ending.exitCode}.`
  return [
    `Run ${run.id} of ${run.agent} ${outcome}`,
    `  ${counted(calls, 'call')}, ${counted(refusals, 'refusal')}, ${formatUsd(cost_micro_usd)} spent`,
    `  Log: ${run.logFile}`,
    `  Verify: sablegw receipts export --run ${run.id} | sablegw receipts verify -`,
  ].join('\n')
}
