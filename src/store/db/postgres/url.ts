import { hostname } from 'node:os'
import type { ClientConfig } from 'pg'
import { Problem } from '../../../problem.ts'

export interface Address {
  /** For messages: the URL without its user, password and options. */
  name: string
  config: ClientConfig
  /** For `sslmode=prefer`, the way to a server that has no TLS. */
  withoutTls?: ClientConfig
}

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full']

/** Reads SABLE_DATABASE_URL as PostgreSQL's own clients would. No message quotes it, as it may hold a password. */
export function readDatabaseUrl(text: string): Address {
  const invalid = (cause: string): Problem => new Problem('invalid_input', `SABLE_DATABASE_URL ${cause}.`)
  const url = URL.canParse(text) ? new URL(text) : undefined
  if (!url || !/^postgres(ql)?:$/.test(url.protocol) || url.hash) {
    throw invalid(
      'must look like postgres://USER:PASSWORD@HOST:5432/DATABASE, with any "@", "/" or "#" in the password percent-encoded',
    )
  }
  const options = url.searchParams
  const mode = options.get('sslmode') ?? process.env.PGSSLMODE ?? 'prefer'
  if (!SSL_MODES.includes(mode)) throw invalid(`has an unknown sslmode; use one of ${SSL_MODES.join(', ')}`)
  if (mode === 'verify-ca' && !options.has('sslrootcert')) throw invalid('needs sslrootcert=FILE for sslmode=verify-ca')
  options.set('uselibpqcompat', 'true')
  // It names the holder of a lock.
  options.set('application_name', `sablegw ${process.pid} on ${hostname()}`)
  const configFor = (sslmode: string): ClientConfig => {
    options.set('sslmode', sslmode)
    return { connectionString: url.href }
  }
  const name = `postgres://${url.host}${url.pathname}`
  const isOptional = mode === 'prefer' || mode === 'allow'
  return isOptional
    ? { name, config: configFor('prefer'), withoutTls: configFor('disable') }
    : { name, config: configFor(mode) }
}
