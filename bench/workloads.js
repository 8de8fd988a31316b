import { nestedJson, progressEvents, rowsJson, textJson } from './mock/payloads.js'

/** Stands for the number of the request. */
export const N = '<n>'

export function callBody(tool, { extra = '', meta = '' } = {}) {
  const params = `{"name":"${tool}","arguments":{"n":${N}${extra}}${meta}}`
  return `{"jsonrpc":"2.0","id":${N},"method":"tools/call","params":${params}}`
}

export const smallCall = (tool) => ({ body: callBody(tool, { extra: ',"query":"weather in Lisbon"' }) })
const progressCall = callBody('progress', { meta: `,"_meta":{"progressToken":${N}}` })

/**
 * Each workload at a given scale. A correct answer holds every text in `expect`; where the system has an allowlist it
 * lacks `hidden`; and it holds `events` progress notifications.
 */
export const WORKLOADS = {
  small: () => smallCall('small'),
  sse: () => smallCall('sse'),
  text: (scale) => ({ body: callBody('text'), expect: [textJson(scale)] }),
  rows: (scale) => ({ body: callBody('rows'), expect: [rowsJson(scale)] }),
  nested: (scale) => ({ body: callBody('nested'), expect: [nestedJson(scale)] }),
  arguments: (scale) => ({ body: callBody('arguments', { extra: `,"rows":${rowsJson(scale)}` }) }),
  collapsed: () => ({ body: progressCall, collapse: true }),
  relayed: (scale) => ({ body: progressCall, events: progressEvents(scale) }),
  list: () => ({
    body: `{"jsonrpc":"2.0","id":${N},"method":"tools/list"}`,
    listing: true,
    expect: ['"tool_0"', '"tool_478"'],
    hidden: '"tool_1"',
  }),
}
