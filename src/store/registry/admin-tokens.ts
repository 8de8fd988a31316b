import type { Database } from '../db/database.ts'
import { hashSecret, newSecret } from '../ids.ts'

/** `sign-in` is the single-use token of a portal link; `portal` is the cookie that it buys. */
export type TokenScope = 'admin' | 'metrics' | 'sign-in' | 'portal'

/** Changes belong in a transaction. */
export class AdminTokens {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  issue(scope: TokenScope, expiresAt: number | null, personId: string | null = null): string {
    const token = newSecret(`sable-${scope}_`)
    this.#db.sql('DELETE FROM admin_tokens WHERE expires_at <= ?').run(Date.now())
    this.#db.sql('INSERT INTO admin_tokens VALUES (?, ?, ?, ?)').run(hashSecret(token), scope, expiresAt, personId)
    return token
  }

  scopeOf(token: string): TokenScope | undefined {
    const select = 'SELECT scope FROM admin_tokens WHERE hash = ? AND (expires_at IS NULL OR expires_at > ?)'
    return this.#db.value<TokenScope>(select, hashSecret(token), Date.now())
  }

  async find(token: string): Promise<{ scope: TokenScope; person_id: string | null } | undefined> {
    const select = 'SELECT scope, person_id FROM admin_tokens WHERE hash = ? AND (expires_at IS NULL OR expires_at > ?)'
    return this.#db.sql(select).get(hashSecret(token), Date.now()) as { scope: TokenScope; person_id: string | null }
  }

  async revokeAllOf(personId: string): Promise<void> {
    this.#db.sql('DELETE FROM admin_tokens WHERE person_id = ?').run(personId)
  }

  revoke(token: string): void {
    this.#db.sql('DELETE FROM admin_tokens WHERE hash = ?').run(hashSecret(token))
  }

  /** Returns how many there were. */
  revokeAll(): number {
    return this.#db.sql('DELETE FROM admin_tokens').run().changes
  }
}
