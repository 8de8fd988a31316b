import type { Admin } from '../../admin/operation.ts'
import { NAMED } from '../flags/edit.ts'
import { type Command, command } from './command.ts'

/** A command that takes only a name or id, and prints what its operation answers. */
export function byName<Result>(
  operation: (admin: Admin, input: { id: string }) => Promise<Result>,
  forPeople: (result: Result) => string,
): Command {
  return command({
    args: NAMED,
    run: async ({ args, admin, show }) => show(await operation(await admin(), { id: args.name }), forPeople),
  })
}
