import { noteClock } from '../../policy/period-spend.ts'
import type { Account } from '../../policy/spending.ts'
import type { Store } from '../../store/store.ts'

/**
 * A budget renews under a clock that was set back only once its meter has noted that clock. A hold notes it; this does
 * so for a call that is refused before its hold. It writes nothing while the clock is right.
 */
export async function noteWrongClock(store: Store, accounts: Account[]): Promise<void> {
  const now = Date.now()
  for (const [index, meter] of (await store.meters.readMany(accounts.map(({ id }) => id))).entries()) {
    const noted = meter.setBackTo
    noteClock(meter, now)
    if (meter.setBackTo === noted) continue
    await store.meters.update((accounts[index] as Account).id, (stored) => noteClock(stored, now))
  }
}
