import type { Arguments } from '../frame/command.ts'

export const USAGE_FILTER_FLAGS = {
  key: { type: 'string', valueHint: 'KEY', description: 'Only this key' },
  delegated: { type: 'boolean', description: 'With --key, also the keys delegated from it' },
  server: { type: 'string', valueHint: 'SERVER', description: 'Only this server' },
  tool: { type: 'string', valueHint: 'TOOL', description: 'Only this tool' },
  run: { type: 'string', valueHint: 'ID', description: 'Only this run' },
  person: { type: 'string', valueHint: 'PERSON', description: "Only this person's keys" },
  since: { type: 'string', valueHint: 'TIME', description: 'From this UTC date or time, or this long ago (24h, 7d)' },
  until: { type: 'string', valueHint: 'TIME', description: 'Up to this time, and not including it' },
} as const satisfies Arguments

export const RECORD_FILTER_FLAGS = {
  ...USAGE_FILTER_FLAGS,
  kind: { type: 'string', valueHint: 'KIND', description: 'Only this kind of record, such as mcp_call or mcp_refusal' },
  status: { type: 'string', valueHint: 'STATUS', description: "Only this call status or refusal's code" },
  node: { type: 'string', valueHint: 'NODE', description: "Only this node's chain" },
} as const satisfies Arguments

export const PAGE_FLAGS = {
  limit: { type: 'string', valueHint: 'N', description: 'How many rows to show, at most 1000' },
  offset: { type: 'string', valueHint: 'N', description: 'How many rows to skip' },
} as const satisfies Arguments

/** The values of just these flags, which share their names with an operation's input. */
export function valuesOf<Flags extends Arguments>(
  flags: Flags,
  args: Record<keyof Flags, unknown>,
): Partial<Record<keyof Flags, string>> {
  return Object.fromEntries(Object.keys(flags).map((name) => [name, args[name]])) as Record<keyof Flags, string>
}
