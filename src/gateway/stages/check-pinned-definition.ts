import { Refusal } from '../../policy/refusal.ts'
import type { Call } from '../call.ts'
import type { AcceptedTools } from '../listings/pin-check.ts'
import { toolChanged } from '../listings/pins.ts'
import type { Answer, Next, Stage } from '../stage.ts'

/** On a pinned server, refuses a tool whose definition is not the one that was accepted. */
export function checkPinnedDefinition(acceptedTools: AcceptedTools): Stage {
  async function check(call: Call, next: Next, tool: string): Promise<Answer> {
    const accepted = await call.cancellation.race(acceptedTools(call))
    if (accepted instanceof Refusal) return accepted
    return accepted.has(tool) ? next(call) : toolChanged(call.grant.server, tool)
  }
  return (call, next) =>
    call.request.tool && call.grant.server.pin ? check(call, next, call.request.tool) : next(call)
}
