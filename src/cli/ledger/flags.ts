import type { Arguments } from '../frame/command.ts'

export const USAGE_FILTER_FLAGS = {
  key: { type: 'string', valueHint: 'KEY', description: 'Only this key' },
  server: { type: 'string', valueHint: 'SERVER', description: 'Only this server' },
  tool: { type: 'string', valueHint: 'TOOL', description: 'Only this tool' },
  run: { type: 'string', valueHint: 'ID', description: 'Only this run' },
  since: { type: 'string', valueHint: 'TIME', description: 'From this UTC date or time, or this long ago (24h, 7d)' },
  until: { type: 'string', valueHint: 'TIME', description: 'Up to this time, and not including it' },
} as const satisfies Arguments

export const RECORD_FILTER_FLAGS = {
  ...USAGE_FILTER_FLAGS,
  kind: { type: 'string', valueHint: 'KIND', description: 'Only this kind of record, such as mcp_call or mcp_refusal' },
  status: { type: 'string', valueHint: 'STATUS', description: "Only this call status or refusal's code" },
} as const satisfies Arguments

/** The values of just these flags, which share their names with an operation's input. */
export function valuesOf<Flags extends Arguments>(
  flags: Flags,
  args: Record<keyof Flags, unknown>,
): Partial<Record<keyof Flags, string>> {
  return Object.fromEntries(Object.keys(flags).map((name) => [name, args[name]])) as Record<keyof Flags, string>
}
