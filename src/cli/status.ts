import { showStatus } from '../admin/status.ts'
import { formatUsd } from '../policy/money.ts'
import { type Command, command } from './frame/command.ts'
import { condition } from './servers/describe.ts'
import { table } from './terminal/output.ts'

type Status = Awaited<ReturnType<typeof showStatus>>

/** More would not fit one screen. */
const MOST_NAMES = 8
const LONGEST_CAUSE = 110

const some = (names: string[]): string =>
  names.slice(0, MOST_NAMES).join(', ') + (names.length > MOST_NAMES ? ` and ${names.length - MOST_NAMES} more` : '')

const brief = (text: string): string => (text.length > LONGEST_CAUSE ? `${text.slice(0, LONGEST_CAUSE)}…` : text)

function gatewayLines({ gateways, url, paused, not_recording }: Status): string[] {
  const processes = some(gateways.map(({ pid, host }) => `process ${pid} on ${host}`))
  return [
    gateways.length > 0
      ? `running at ${url} (${processes})`
      : 'not running; start it with "sablegw service install" or "sablegw serve"',
    ...(paused ? [`paused by ${paused.by} at ${paused.at}; "sablegw resume" lets calls through`] : []),
    ...(not_recording ? [`calls are refused: ${not_recording}`] : []),
  ]
}

function serverLines({ servers }: Status): string[] {
  const named = (state: string): string[] =>
    servers.flatMap((server) => (condition(server) === state ? server.name : []))
  const problems = servers.flatMap(({ name, enabled, health }) =>
    enabled && health?.problem ? brief(`${name}: ${health.problem}`) : [],
  )
  const states = [...new Set(servers.map(condition))].map((state) => `${state}: ${some(named(state))}`)
  return servers.length > 0
    ? [...states, ...problems.slice(0, MOST_NAMES / 2)]
    : ['none; "sablegw setup" moves in those of your clients']
}

function describeStatus(status: Status): string {
  const { keys, last_day: day, approvals_waiting: waiting } = status
  const sections = {
    Gateway: gatewayLines(status),
    Servers: serverLines(status),
    Keys: [
      `${keys.active} active`,
      ...(keys.out_of_budget.length > 0 ? [`out of budget: ${some(keys.out_of_budget)}`] : []),
      ...(keys.breaker_open.length > 0 ? [`stopped by their breaker: ${some(keys.breaker_open)}`] : []),
    ],
    Approvals: [waiting > 0 ? `${waiting} waiting; see "sablegw approvals list"` : 'none waiting'],
    'Last 24 h': [
      `calls ${day.calls}, errors ${day.errors}, refusals ${day.refusals}, cost ${formatUsd(day.cost_micro_usd)}`,
    ],
    Refused: status.last_refusals.map(({ key_name, code, reason }) => brief(`${key_name}, ${code}: ${reason}`)),
  }
  return table(
    Object.entries(sections).flatMap(([title, lines]) => lines.map((line, index) => [index === 0 ? title : '', line])),
  )
}

export const status: Command = command({
  async run({ admin, show }) {
    const status = await showStatus(await admin(), {})
    show(status, describeStatus)
    return status.running ? 0 : 1
  },
})
