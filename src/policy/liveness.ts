/** Whether a key or mandate still works. The gateway, the admin's views and the store all ask here. */

/** A key, or something that a key lives no longer than: an ancestor, its mandate or its owner. */
export interface Mortal {
  ended_at: string | null
  expires_at?: string | null
}

export type Status = 'active' | 'expired' | 'revoked'

export interface Ending<T> {
  status: Exclude<Status, 'active'>
  /** The one that ended. */
  by: T
  /** From when it holds, in milliseconds. */
  from: number
}

/** How something that lives only as long as all of these has ended, or will. */
export function endingOf<T extends Mortal>(line: T[]): Ending<T> | undefined {
  let first: Ending<T> | undefined
  for (const by of line) {
    // A revocation holds whatever the clock says.
    if (by.ended_at !== null) return { status: 'revoked', by, from: Number.NEGATIVE_INFINITY }
    const from = by.expires_at ? Date.parse(by.expires_at) : undefined
    if (from !== undefined && !(first && first.from <= from)) first = { status: 'expired', by, from }
  }
  return first
}

export const statusAt = (ending: Ending<unknown> | undefined, now: number): Status =>
  ending && now >= ending.from ? ending.status : 'active'

export const statusOf = (line: Mortal[], now: number = Date.now()): Status => statusAt(endingOf(line), now)
