import type { Refusal } from '../policy/refusal.ts'
import type { Server } from '../store/registry/entities.ts'
import type { Upstream } from '../upstream/upstream.ts'
import type { RpcResponse } from '../wire/rpc.ts'
import type { Agent } from './keys/agent.ts'
import type { McpRequest } from './request/read-request.ts'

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

/** What was asked and answered. It is kept apart from the report, so that no log can come by it. */
export interface Content {
  request: McpRequest
  upstream?: Upstream
  response?: RpcResponse
}

export interface Reporting {
  outcome(report: Report, content?: Content): void
  fault(error: unknown): void
}
