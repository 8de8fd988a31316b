import type { Refusal } from '../policy/refusal.ts'
import type { Server } from '../store/registry/entities.ts'
import type { Agent } from './keys/agent.ts'

/** A call, read or refusal, for logs and metrics. It holds no arguments and no result. */
export interface Report {
  /** Absent when the key was wrong. */
  agent?: Agent
  server?: Server
  /** The tool, or else the method. */
  subject?: string
  /** A call's status, or `refused`. */
  status: string
  refusal?: Refusal
  requestId?: string
  latencyMs?: number
  costMicroUsd?: number
}

export interface Observer {
  onOutcome?(report: Report): void
  /** The store failed, or the gateway has a bug. */
  onFault?(error: unknown): void
}
