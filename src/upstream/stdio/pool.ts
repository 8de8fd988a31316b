export interface Owner {
  serverId: string
  keyId: string
  /** The first key of the delegation line, so that making keys gains no processes. */
  rootId: string
}

/** Something that needs a process. */
export interface PoolMember {
  readonly owner: Owner
  readonly isBusy: boolean
  /** Whether its client is known to be still there, or will be back for a task. */
  readonly isListenedTo: boolean
  readonly usedAt: number
  start(): void
  /** Must lead to `release`. */
  evict(): void
  refuse(): void
}

export interface PoolLimits {
  perKeyAndServer: number
  perRootKey: number
  total: number
  waitMs: number
}

const LIMITS: PoolLimits = { perKeyAndServer: 16, perRootKey: 50, total: 64, waitMs: 10_000 }

/** The right to one process, held until that process has gone. */
export interface Slot {
  readonly member: PoolMember
  isLeaving: boolean
  /** While it waits: the slot that is being cleared for it, and its patience. */
  replaces?: Slot
  timer?: NodeJS.Timeout
}

/** Bounds the number of processes. At a limit, the idle one that will be missed least makes room. */
export class ProcessPool {
  readonly #limits: PoolLimits
  readonly #taken = new Set<Slot>()
  readonly #waiting = new Set<Slot>()

  constructor(limits: Partial<PoolLimits> = {}) {
    this.#limits = { ...LIMITS, ...limits }
  }

  /** Calls the member's `start` or `refuse`, after it has returned. */
  request(member: PoolMember): Slot {
    const slot: Slot = { member, isLeaving: false, timer: setTimeout(() => member.refuse(), this.#limits.waitMs) }
    this.#waiting.add(slot)
    this.review()
    return slot
  }

  release(slot: Slot): void {
    clearTimeout(slot.timer)
    this.#waiting.delete(slot)
    this.#taken.delete(slot)
    this.review()
  }

  /** To be called when a member falls idle. */
  review(): void {
    if (this.#waiting.size === 0) return
    queueMicrotask(() => {
      for (const slot of this.#waiting) if (!slot.isLeaving) this.#admit(slot)
    })
  }

  #admit(slot: Slot): void {
    const full = this.#slotsAtLimit(slot.member.owner)
    if (!full) {
      clearTimeout(slot.timer)
      this.#waiting.delete(slot)
      this.#taken.add(slot)
      slot.replaces = undefined
      slot.member.start()
    } else if (!slot.replaces || !this.#taken.has(slot.replaces)) {
      const idle = full.filter(({ member, isLeaving }) => !isLeaving && !member.isBusy)
      slot.replaces = idle.sort((a, b) => evictionOrder(a.member, b.member))[0]
      slot.replaces?.member.evict()
    }
  }

  /** The slots under the narrowest limit that this owner has reached. */
  #slotsAtLimit({ serverId, keyId, rootId }: Owner): Slot[] | undefined {
    const all = [...this.#taken]
    const family = all.filter(({ member }) => member.owner.rootId === rootId)
    const own = family.filter(({ member }) => member.owner.keyId === keyId && member.owner.serverId === serverId)
    if (own.length >= this.#limits.perKeyAndServer) return own
    if (family.length >= this.#limits.perRootKey) return family
    return all.length >= this.#limits.total ? all : undefined
  }
}

export const evictionOrder = (a: PoolMember, b: PoolMember): number =>
  Number(a.isListenedTo) - Number(b.isListenedTo) || a.usedAt - b.usedAt
