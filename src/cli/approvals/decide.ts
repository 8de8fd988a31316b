import {
  type ApprovalList,
  approveCall,
  denyCall,
  listApprovals,
  showApproval,
} from '../../admin/approvals/operations.ts'
import type { ApprovalDetail, DecidedApproval, WaitingApproval } from '../../gateway/approvals/waiting.ts'
import { indentJson } from '../../wire/indent-json.ts'
import { printable } from '../../wire/printable.ts'
import { ifGiven, readDuration } from '../flags/values.ts'
import { command } from '../frame/command.ts'
import { facts } from '../rules/describe.ts'
import { note, table } from '../terminal/output.ts'

const ID = { id: { type: 'positional', description: 'The id that "approvals list" shows' } } as const

export const list = command({
  async run({ admin, show }) {
    const waiting = await listApprovals(await admin(), {})
    show(waiting, listing)
    if (waiting.unreachable) note(UNREACHABLE)
    else if (waiting.data.length === 0) note('No call is waiting.')
    else note('Read the arguments with "sablegw approvals show ID".')
  },
})

export const show = command({
  args: ID,
  run: async ({ admin, args, show }) => show(await showApproval(await admin(), { id: args.id }), describe),
})

export const approve = command({
  args: {
    ...ID,
    for: { type: 'string', valueHint: '1h', description: 'Let this key repeat this tool for so long, without asking' },
  },
  async run({ admin, args, show }) {
    const for_seconds = ifGiven('for', args.for, (flag, text) => readDuration(flag, text) / 1000)
    show(await approveCall(await admin(), { id: args.id, for_seconds }), confirmation)
  },
})

export const deny = command({
  args: { ...ID, reason: { type: 'string', valueHint: 'TEXT', description: 'What the agent is told' } },
  run: async ({ admin, args, show }) =>
    show(await denyCall(await admin(), { id: args.id, reason: args.reason }), confirmation),
})

export const UNREACHABLE = 'A sablegw process does not answer, so more calls may be waiting; is it suspended?'

function listing({ data }: ApprovalList): string {
  if (data.length === 0) return ''
  const rows = data.map((call) => [call.id, call.key_name, call.server_name, call.tool, call.args_len, timeLeft(call)])
  return table([['ID', 'KEY', 'SERVER', 'TOOL', 'BYTES', 'TIME LEFT'], ...rows])
}

export function describe(call: ApprovalDetail): string {
  const heading = facts([
    ['approval', call.id],
    ['key', `${call.key_name} (${call.key_id})`],
    ['owner', call.owner_name],
    ['server', `${call.server_name} (${call.server_id})`],
    ['tool', call.tool],
    ['run', call.run_id],
    ['why', call.reason],
    ['time left', timeLeft(call)],
    ['arguments', `${call.args_len} bytes`],
  ])
  return `${heading}\n${indentJson(call.arguments_json)}`
}

export const subject = ({ id, tool, server_name, key_name }: WaitingApproval): string =>
  printable(`${id}: ${tool} on ${server_name} for ${key_name}`)

export function confirmation(call: DecidedApproval): string {
  const { id, decision, standing_until, can_stand, was_held } = call
  const exception = can_stand ? '' : ' Calls that the flow rule or an argument rule holds still wait.'
  return [
    `${decision === 'approved' ? 'Approved' : 'Denied'} ${subject(call)}.`,
    decision === 'approved' && !was_held && 'It runs when the agent tries again.',
    standing_until && `The key may repeat this tool until ${standing_until}.${exception}`,
    standing_until && `To end that sooner, run: sablegw approvals withdraw ${id}`,
  ]
    .filter(Boolean)
    .join('\n')
}

function timeLeft({ expires_at }: WaitingApproval): string {
  const seconds = Math.max(0, Math.round((Date.parse(expires_at) - Date.now()) / 1000))
  return `${Math.floor(seconds / 60)}m ${seconds % 60}s`
}
