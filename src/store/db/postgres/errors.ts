import pg from 'pg'
import { Problem } from '../../../problem.ts'

/** https://www.postgresql.org/docs/15/errcodes-appendix.html */
export const DEADLOCK = '40P01'
export const LOCK_TIMEOUT = '55P03'
/** Bad data, a broken constraint or bad SQL, other than a missing privilege: faults of ours. */
const OUR_FAULTS = /^(21|22|23|42(?!501))/

export const postgresCode = (error: unknown): string | undefined =>
  error instanceof Problem ? postgresCode(error.cause) : error instanceof pg.DatabaseError ? error.code : undefined

/** For an error of the driver: says in one sentence why the database failed. */
export function explainPostgresError(error: unknown, name: string): unknown {
  const sqlState = postgresCode(error)
  if (error instanceof Problem || (sqlState && OUR_FAULTS.test(sqlState))) return error
  const { code, message } = error as NodeJS.ErrnoException
  const cause = sqlState ? `cannot be used: ${message}` : `cannot be reached (${message || code})`
  return Object.assign(new Problem('unavailable', `The database ${name} ${cause}.`), { cause: error })
}
