/** Each may be a process that is starting. */
const AT_ONCE = 4

/** Does `work` for every item, starting them in order. A failure is thrown once those under way have ended. */
export async function fewAtATime<T>(items: T[], work: (item: T, index: number) => Promise<void>): Promise<void> {
  const queue = items.entries()
  async function take(): Promise<void> {
    for (const [index, item] of queue) await work(item, index)
  }
  for (const outcome of await Promise.allSettled(Array.from({ length: AT_ONCE }, take))) {
    if (outcome.status === 'rejected') throw outcome.reason
  }
}
