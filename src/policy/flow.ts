/**
 * The flow rule: once a root key and its children have had both private and untrusted results, their outbound calls
 * are stopped. What they have seen is kept in the root key's meter, and changes with the hold on a call's price.
 */
import { Refusal } from './refusal.ts'

export const FLOW_LABELS = ['outbound', 'private', 'untrusted'] as const
export type FlowLabel = (typeof FLOW_LABELS)[number]

const RESULT_LABELS = ['private', 'untrusted'] as const

export interface Source {
  request_id: string
  server: string
  /** The tool, or the method of a read. */
  tool: string
}

interface Sighting {
  /** The first call that gave such a result, or else the first that is about to. */
  source: Source
  hasAnswered: boolean
  /** Calls count from before they are sent, so that calls at the same time cannot pass one another. */
  inFlight: number
}

export type Seen = Partial<Record<(typeof RESULT_LABELS)[number], Sighting>>

interface Watched {
  seen?: Seen
}

/** A call or read under the flow rule. It is stored with its hold. */
export interface FlowCall {
  root_id: string
  labels: FlowLabel[]
  source: Source
  /** A person has let this call through, knowing what the key had seen. */
  isCleared?: boolean
}

const named = ({ source: { tool, server, request_id } }: Sighting): string => `"${tool}" on "${server}" (${request_id})`

/** Why an outbound call may not just go ahead, if it may not. */
export function flowCause({ seen }: Watched, { labels, source }: FlowCall): string | undefined {
  if (!seen?.private || !seen.untrusted || !labels.includes('outbound')) return undefined
  const had = `private data from ${named(seen.private)} and untrusted text from ${named(seen.untrusted)}`
  return `"${source.tool}" can send data out, and this key has had ${had}.`
}

export function refuseFlow(meter: Watched, call: FlowCall): Refusal | undefined {
  const cause = call.isCleared ? undefined : flowCause(meter, call)
  if (cause === undefined) return undefined
  return new Refusal('policy_denied', `${cause} Ask the operator to run: sablegw keys reset ${call.root_id}`)
}

export function enterFlow(meter: Watched, { labels, source }: FlowCall): void {
  for (const label of RESULT_LABELS) {
    if (!labels.includes(label)) continue
    meter.seen ??= {}
    meter.seen[label] ??= { source, hasAnswered: false, inFlight: 0 }
    meter.seen[label].inFlight++
  }
}

/** A call that never reached its server had no result. */
export function leaveFlow(meter: Watched, { labels, source }: FlowCall, delivered: boolean): void {
  for (const label of RESULT_LABELS) {
    if (!labels.includes(label)) continue
    meter.seen ??= {}
    const before = meter.seen[label] ?? { source, hasAnswered: false, inFlight: 0 }
    const after = { ...before, inFlight: Math.max(0, before.inFlight - 1) }
    if (delivered && !before.hasAnswered) meter.seen[label] = { ...after, source, hasAnswered: true }
    else meter.seen[label] = after.hasAnswered || after.inFlight > 0 ? after : undefined
  }
}

/** Calls in flight still count, since their results come after the reset. */
export function resetFlow({ seen = {} }: Watched): void {
  for (const label of RESULT_LABELS) {
    const sighting = seen[label]
    seen[label] = sighting?.inFlight ? { ...sighting, hasAnswered: false } : undefined
  }
}
