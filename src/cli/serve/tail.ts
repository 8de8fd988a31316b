import { setTimeout as sleep } from 'node:timers/promises'
import { readTail, startTail, type TailPage } from '../../admin/tail.ts'
import type { LiveCall } from '../../gateway/watching/live-calls.ts'
import { formatUsd } from '../../policy/money.ts'
import { Problem } from '../../problem.ts'
import { printable } from '../../wire/printable.ts'
import { type Command, command } from '../frame/command.ts'
import { note, print } from '../terminal/output.ts'

const POLL_MS = 200

function describe(call: LiveCall): string {
  const { at, key, server, tool, status, code, message, latency_ms, cost_micro_usd } = call
  const how = latency_ms === null ? [] : [`${latency_ms} ms`, formatUsd(cost_micro_usd ?? 0)]
  const what = [server, tool].filter(Boolean).join('/')
  const words = [new Date(at).toTimeString().slice(0, 8), key, what, status, ...how, code && `${code}: ${message}`]
  const lines = [
    words.filter(Boolean).join('  '),
    call.arguments_json && `  > ${call.arguments_json}`,
    call.result_json && `  < ${call.result_json}`,
  ]
  return lines.flatMap((line) => (line ? printable(line) : [])).join('\n')
}

export const tail: Command = command({
  args: { full: { type: 'boolean', description: 'Show arguments and results too. The viewing goes on record' } },
  async run({ args: { full }, admin, json }) {
    const viewer = await admin()
    let { id, next, gateways } = await startTail(viewer, { full })
    note(gateways > 0 ? 'Watching calls; Ctrl-C stops.' : 'No gateway is running yet. Watching for one; Ctrl-C stops.')

    async function look(): Promise<TailPage> {
      try {
        return await readTail(viewer, { id, after: next })
      } catch (error) {
        if (!(error instanceof Problem && error.code === 'not_found')) throw error
        id = (await startTail(viewer, { full })).id
        return look()
      }
    }

    for (; ; await sleep(POLL_MS)) {
      const page = await look()
      if (page.skipped > 0) note(`${page.skipped} calls came too fast to show; "sablegw receipts list" has them.`)
      for (const call of page.data) print(json ? printable(JSON.stringify(call)) : describe(call))
      next = page.next
    }
  },
})
