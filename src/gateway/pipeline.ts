import type { Store } from '../store/store.ts'
import type { Access } from './access.ts'
import { unknownMethod } from './answer/refusal-form.ts'
import type { ApprovalQueue } from './approvals/queue.ts'
import type { InFlight } from './in-flight.ts'
import { exceptingApps } from './listings/app-resources.ts'
import { hideClosedCapabilities } from './listings/capabilities.ts'
import { filterListing } from './listings/lists.ts'
import { type AcceptedTools, askingServer } from './listings/pin-check.ts'
import type { RefusalLog } from './refusal-log.ts'
import type { Reporting } from './report.ts'
import { methodKind } from './request/methods.ts'
import type { SessionOwners } from './sessions.ts'
import { compose, type Next, type Stage } from './stage.ts'
import { applyStandingApproval, awaitApproval } from './stages/await-approval.ts'
import { cancelRequests } from './stages/cancel-requests.ts'
import { checkFlow } from './stages/check-flow.ts'
import { checkLimitsEarly } from './stages/check-limits-early.ts'
import { checkMirroredArguments } from './stages/check-mirrored-arguments.ts'
import { checkPause } from './stages/check-pause.ts'
import { checkPinnedDefinition } from './stages/check-pinned-definition.ts'
import { checkReply } from './stages/check-reply.ts'
import { checkRules } from './stages/check-rules.ts'
import { refuseSentSecrets, screenResult } from './stages/check-secrets.ts'
import { checkSession, endSession } from './stages/check-session.ts'
import { decideAgain } from './stages/decide-again.ts'
import { forward } from './stages/forward.ts'
import { holdAndSettle } from './stages/hold-and-settle.ts'
import { keepOutOfCaches } from './stages/keep-out-of-caches.ts'
import { limitFreeRecords } from './stages/limit-free-records.ts'
import { meterUsage } from './stages/meter-usage.ts'
import { setPrice } from './stages/set-price.ts'
import { listOwnTasks, passOwnTask, trackTask, watchNoTasks } from './tasks/stages.ts'

/** The stages that say whether a call or a read may go ahead. They change nothing, so `policies check` runs them too. */
export function decidingStages(store: Store, acceptedTools: AcceptedTools): Stage[] {
  // biome-ignore format: a stage a line
  return [
    checkPause,
    exceptingApps(checkRules),
    refuseSentSecrets,
    checkFlow(store),
    setPrice(store.ledger),
    checkLimitsEarly(store),
    checkPinnedDefinition(acceptedTools),
    applyStandingApproval(store),
  ]
}

interface Parts {
  store: Store
  access: Access
  approvals: ApprovalQueue
  sessions: SessionOwners
  inFlight: InFlight
  refusals: RefusalLog
  reporter: Reporting
}

/** The way of every request for a server, from whichever URL: the stages for each kind, in order. */
export function createPipeline({ store, access, approvals, sessions, inFlight, refusals, reporter }: Parts): Next {
  const acceptedTools = askingServer(store)
  const send = forward({ sessions, inFlight })
  const through = (...stages: Stage[]): Next => compose([checkSession(sessions), ...stages], send)

  const call = through(
    checkMirroredArguments(store),
    decideAgain(access),
    ...decidingStages(store, acceptedTools),
    limitFreeRecords(store.ledger, refusals),
    awaitApproval(approvals),
    trackTask(store),
    holdAndSettle(store.ledger, reporter),
    screenResult,
    meterUsage,
  )
  const plain = through(checkRules, refuseSentSecrets, screenResult)
  const byKind = {
    call,
    read: compose([keepOutOfCaches], call),
    list: through(keepOutOfCaches, filterListing(store, acceptedTools)),
    opening: through(keepOutOfCaches, hideClosedCapabilities),
    cancellation: through(cancelRequests(inFlight)),
    task: through(refuseSentSecrets, passOwnTask(store), screenResult),
    taskList: through(listOwnTasks(store), screenResult),
    subscription: compose([watchNoTasks], plain),
    notification: plain,
    plain,
  }
  const reply = through(refuseSentSecrets, checkReply(inFlight))
  const getOrDelete = through(endSession(sessions, inFlight))

  return (call) => {
    const { method, message, isModern } = call.request
    if (method === undefined) return message ? reply(call) : getOrDelete(call)
    const kind = methodKind(method, isModern)
    return kind ? byKind[kind](call) : unknownMethod(isModern)
  }
}
