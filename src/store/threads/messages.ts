import type { ProblemCode } from '../../problem.ts'
import type { Result, Statement } from '../db/engine.ts'
import type { Committed } from '../ledger/writes.ts'

export interface ThreadSetup {
  storeFile: string
  masterKeyFile: string
  homeFolder: string
  /** Where the program is, from which its libraries are found. */
  origin: string
  sqliteAddonFile: string | undefined
}

/** What a thread of the store does on request. */
export interface ThreadWork {
  /** Opens the connection that writes. */
  prepare(): Promise<void>
  /** The batch comes as JSON, which is quicker to write than a structured clone. */
  commit(batch: string): Promise<Committed & { syncMs: number }>
  checkpoint(): Promise<void>
  read(statement: Statement, snapshot: number): Promise<Result>
  endSnapshot(snapshot: number): Promise<void>
  close(): Promise<void>
}

export type ThreadRequest = [id: number, name: keyof ThreadWork, args: unknown[]]
export type ThreadReply = [id: number, result: unknown, failure?: { message: string; code?: ProblemCode }]
