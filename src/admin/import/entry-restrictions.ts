import { listAt, membersAt, membersOf, valueAt } from './client-file.ts'
import type { Entry } from './clients/client.ts'
import { globMatches, off, onTools, type Restriction, unkept } from './restrictions.ts'

/** Entries get copied between clients, so every dialect's fields are read in every file. */
const ONLY_LISTS = ['includeTools', 'enabled_tools', 'enabledTools', 'allowedTools', 'tools']
const DENY_LISTS = ['excludeTools', 'disabledTools', 'disabled_tools', 'blockedTools', 'deniedTools']
const OFF_LISTS = ['disabledMcpServers', 'disabledMcpjsonServers', 'mcp.excluded']

/** A field that is not known, and sounds like this, may well be a restriction. */
const SOUNDS_RESTRICTIVE =
  /tool|sandbox|allow|deny|denied|block|permi|restrict|exclude|include|approv|read_?only|scope/i
const HARMLESS =
  /^(alwaysAllow|autoApprove|sandbox|tool_timeout_sec|tool_input_schema_max_bytes|supports_parallel_tool_calls)$/

/** Gemini CLI lets a name be followed by parentheses. */
const toolsIn = (declared: unknown, list: string): string[] =>
  listAt(declared, list).map((name) => String(name).replace(/\(.*/s, ''))

/** Codex's setting for each tool, over the one for the server. */
function approvalModes(declared: unknown): Restriction[] {
  const byDefault = valueAt(declared, 'default_tools_approval_mode')
  const modes = [byDefault, ...membersAt(declared, 'tools').map(([, own]) => valueAt(own, 'approval_mode'))]
  const other = modes.find((mode) => ![undefined, 'auto', 'approve', 'prompt'].includes(mode as string))
  if (other) return [unkept(`It has the approval mode ${JSON.stringify(other)}`)]
  const covers = (tool: string): boolean =>
    (valueAt(declared, 'tools', tool, 'approval_mode') ?? byDefault) === 'prompt'
  const turnedOff = membersAt(declared, 'tools').filter(([, own]) => own === false || valueAt(own, 'enabled') === false)
  return [
    ...(modes.includes('prompt') ? [{ effect: 'ask' as const, covers }] : []),
    ...onTools(
      'deny',
      turnedOff.map(([tool]) => tool),
    ),
  ]
}

/** The restrictions that stand in an entry itself, or in a list beside its servers. */
export function entryRestrictions({ file, under, key, declared }: Entry): Restriction[] {
  const offList = OFF_LISTS.find((list) =>
    listAt(file.content, ...under.slice(0, -1), ...list.split('.')).includes(key),
  )
  if (offList) return [off(`It is disabled, in ${offList}.`)]
  const entry = membersOf(declared)
  if (entry.disabled || entry.enabled === false) return [off('It is disabled.')]
  const known = [...ONLY_LISTS, ...DENY_LISTS, 'default_tools_approval_mode']
  const isUnkept = (field: string): boolean =>
    Boolean(entry[field]) && SOUNDS_RESTRICTIVE.test(field) && !HARMLESS.test(field) && !known.includes(field)
  const hasScopes = ['scope', 'scopes'].some((field) => valueAt(entry, 'oauth', field))
  const isList = (list: string): boolean => Array.isArray(entry[list]) || typeof entry[list] === 'string'
  const misshapen = [...ONLY_LISTS, ...DENY_LISTS].filter((list) => list !== 'tools' && entry[list] && !isList(list))
  return [
    ...[...Object.keys(entry).filter(isUnkept), ...misshapen, ...(hasScopes ? ['oauth.scopes'] : [])].map((field) =>
      unkept(`It has "${field}"`),
    ),
    ...ONLY_LISTS.filter(isList).map(
      (list): Restriction => ({
        effect: 'deny',
        covers: (tool) => !toolsIn(entry, list).some((name) => globMatches(name, tool)),
      }),
    ),
    ...DENY_LISTS.flatMap((list) => onTools('deny', toolsIn(entry, list))),
    ...approvalModes(declared),
  ]
}
