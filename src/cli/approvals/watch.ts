import { setTimeout as sleep } from 'node:timers/promises'
import { approveCall, denyCall, listApprovals, showApproval } from '../../admin/approvals/operations.ts'
import type { Admin } from '../../admin/operation.ts'
import type { ApprovalDetail } from '../../gateway/approvals/waiting.ts'
import { Problem } from '../../problem.ts'
import { command } from '../frame/command.ts'
import { Keyboard } from '../terminal/keyboard.ts'
import { note, print } from '../terminal/output.ts'
import { confirmation, describe, subject, UNREACHABLE } from './decide.ts'

const POLL_MS = 500
const BELL = '\x07'

export const watch = command({
  async run({ admin }) {
    const opened = await admin()
    const keyboard = new Keyboard()
    note('Watching for calls that need approval. Ctrl-C stops.')
    try {
      await new Watch(opened, keyboard).run()
    } catch (error) {
      if (!keyboard.quit.aborted) throw error
    } finally {
      keyboard.close()
    }
  },
})

/** Shows one call at a time. Only an answer moves it on, so an answer can never land on a call that came later. */
class Watch {
  readonly #admin: Admin
  readonly #keyboard: Keyboard
  readonly #skipped = new Set<string>()
  #unreachable = false

  constructor(admin: Admin, keyboard: Keyboard) {
    this.#admin = admin
    this.#keyboard = keyboard
  }

  async run(): Promise<never> {
    for (;;) {
      const [id] = await this.#waiting()
      if (id) await this.#review(id)
      await sleep(POLL_MS, undefined, { signal: this.#keyboard.quit })
    }
  }

  async #waiting(): Promise<string[]> {
    const { data, unreachable } = await listApprovals(this.#admin, {})
    if (unreachable && !this.#unreachable) note(UNREACHABLE)
    this.#unreachable = unreachable !== undefined
    return data.map(({ id }) => id).filter((id) => !this.#skipped.has(id))
  }

  async #review(id: string): Promise<void> {
    try {
      const call = await showApproval(this.#admin, { id })
      print(`\n${describe(call)}`)
      if (process.stderr.isTTY) process.stderr.write(BELL)
      await this.#keyboard.quiet()
      const answered = new AbortController()
      // Polling ends by rejecting, once there is an answer.
      this.#reportChanges(id, answered.signal).catch(() => {})
      const decide = await this.#choose(call).finally(() => answered.abort())
      if (decide) print(confirmation(await decide(this.#admin, { id })))
      else this.#skipped.add(id)
    } catch (error) {
      if (!(error instanceof Problem)) throw error
      note(error.message)
    }
  }

  async #choose(call: ApprovalDetail): Promise<typeof approveCall | typeof denyCall | undefined> {
    for (;;) {
      const question = `Approve ${subject(call)}? y(es), n(o), or Enter to skip: `
      const answer = (await this.#keyboard.ask(question)).trim()
      if (/^y(es)?$/i.test(answer)) return approveCall
      if (/^no?$/i.test(answer)) return denyCall
      if (answer === '') return undefined
    }
  }

  async #reportChanges(id: string, answered: AbortSignal): Promise<void> {
    const until = async (happened: (waiting: string[]) => boolean): Promise<void> => {
      do await sleep(POLL_MS, undefined, { signal: answered })
      while (!happened(await this.#waiting()))
      answered.throwIfAborted()
    }
    await until((waiting) => !waiting.includes(id))
    note(`\n${id} is no longer waiting. Press Enter to go on.`)
    await until((waiting) => waiting.length > 0)
    note('Another call is waiting. Press Enter to see it.')
    if (process.stderr.isTTY) process.stderr.write(BELL)
  }
}
