export interface Owner {
  serverId: string
  keyId: string
  /** The first key of the delegation line, so that making keys gains no processes. */
  rootId: string
}

/** Something that needs a process. */
export interface Tenant {
  readonly owner: Owner
  readonly isBusy: boolean
  /** Whether its client is known to be still there. */
  readonly isListenedTo: boolean
  readonly usedAt: number
  start(): void
  /** Must lead to `release`. */
  evict(): void
  turnAway(): void
}

export interface PoolLimits {
  perKeyAndServer: number
  perRootKey: number
  total: number
  waitMs: number
}

const LIMITS: PoolLimits = { perKeyAndServer: 16, perRootKey: 50, total: 64, waitMs: 10_000 }

/** The right to one process, held until that process has gone. */
export interface Seat {
  readonly tenant: Tenant
  isLeaving: boolean
  /** While it waits: the seat that is being cleared for it, and its patience. */
  successorOf?: Seat
  timer?: NodeJS.Timeout
}

/** Bounds the number of processes. At a limit, the idle one that will be missed least makes room. */
export class ProcessPool {
  readonly #limits: PoolLimits
  readonly #taken = new Set<Seat>()
  readonly #waiting = new Set<Seat>()

  constructor(limits: Partial<PoolLimits> = {}) {
    this.#limits = { ...LIMITS, ...limits }
  }

  /** Calls the tenant's `start` or `turnAway`, after it has returned. */
  request(tenant: Tenant): Seat {
    const seat: Seat = { tenant, isLeaving: false, timer: setTimeout(() => tenant.turnAway(), this.#limits.waitMs) }
    this.#waiting.add(seat)
    this.review()
    return seat
  }

  release(seat: Seat): void {
    clearTimeout(seat.timer)
    this.#waiting.delete(seat)
    this.#taken.delete(seat)
    this.review()
  }

  /** To be called when a tenant falls idle. */
  review(): void {
    if (this.#waiting.size === 0) return
    queueMicrotask(() => {
      for (const seat of this.#waiting) if (!seat.isLeaving) this.#admit(seat)
    })
  }

  #admit(seat: Seat): void {
    const crowd = this.#crowdAround(seat.tenant.owner)
    if (!crowd) {
      clearTimeout(seat.timer)
      this.#waiting.delete(seat)
      this.#taken.add(seat)
      seat.successorOf = undefined
      seat.tenant.start()
    } else if (!seat.successorOf || !this.#taken.has(seat.successorOf)) {
      const idle = crowd.filter(({ tenant, isLeaving }) => !isLeaving && !tenant.isBusy)
      seat.successorOf = idle.sort((a, b) => leastMissed(a.tenant, b.tenant))[0]
      seat.successorOf?.tenant.evict()
    }
  }

  /** The seats under the narrowest limit that this owner has reached. */
  #crowdAround({ serverId, keyId, rootId }: Owner): Seat[] | undefined {
    const all = [...this.#taken]
    const family = all.filter(({ tenant }) => tenant.owner.rootId === rootId)
    const own = family.filter(({ tenant }) => tenant.owner.keyId === keyId && tenant.owner.serverId === serverId)
    if (own.length >= this.#limits.perKeyAndServer) return own
    if (family.length >= this.#limits.perRootKey) return family
    return all.length >= this.#limits.total ? all : undefined
  }
}

export const leastMissed = (a: Tenant, b: Tenant): number =>
  Number(a.isListenedTo) - Number(b.isListenedTo) || a.usedAt - b.usedAt
