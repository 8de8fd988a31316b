import { Refusal } from '../../policy/refusal.ts'
import { memberReader } from '../../wire/members.ts'
import { optionalList } from '../../wire/rpc.ts'
import type { Stage } from '../stage.ts'

const NO_TASKS = new Refusal(
  'policy_denied',
  'Tasks are not passed, as their results would have no receipt. Call the tool directly.',
)

const readFilter = memberReader('taskIds')

export const refuseTasks: Stage = (call, next) => {
  const { task, notifications } = call.request.params
  const watchesTasks = notifications && optionalList(readFilter(notifications).taskIds, 'taskIds').length > 0
  return (task && task.type !== 'null') || watchesTasks ? NO_TASKS : next(call)
}
