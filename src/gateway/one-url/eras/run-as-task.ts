import { DeferredRequest } from '../../../upstream/client/deferred-request.ts'
import { ownRequest } from '../../../upstream/client/requests.ts'
import type { ClientSession } from '../../../upstream/client/session.ts'
import type { Listener, Route } from '../../../upstream/route.ts'
import { withParams } from './changed-request.ts'

/** For a tool that runs only as a task, and a client that did not ask for one: the gateway waits for the task itself. */
export const asTask = (session: ClientSession): Route => ({
  ask: (outgoing, listener) =>
    new DeferredRequest(async (deferred) => {
      const created = await deferred.send(() => session.ask(withParams(outgoing, { task: '{}' }), listener))
      const taskId = created.response?.body.get('task')?.get('taskId')?.text()
      if (!taskId) return created
      // A task may be silent for as long as it likes, within the hour that any call has.
      const patient: Listener = {
        onEvent: (event) => listener?.onEvent?.(event) ?? false,
        onBytes: (count) => listener?.onBytes?.(count),
        isWaitingOnCaller: () => true,
      }
      const outcome = await deferred.send(() => session.ask(ownRequest(outgoing, 'tasks/result', { taskId }), patient))
      if (!outcome.response) void session.request('tasks/cancel', { taskId })
      return { ...outcome, delivered: true }
    }),
})
