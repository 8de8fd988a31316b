import type { Database } from '../db/database.ts'
import { hashSecret, newSecret } from '../ids.ts'

/** `sign-in` is the single-use token of a portal link; `portal` is the cookie that it buys. */
export type TokenScope = 'admin' | 'metrics' | 'sign-in' | 'portal'

export class AdminTokens {
  readonly #db: Database

  constructor(db: Database) {
    this.#db = db
  }

  issue(scope: TokenScope, expires_at: number | null, person_id: string | null = null): Promise<string> {
    const token = newSecret(`sable-${scope}_`)
    return this.#db.write(async (tx) => {
      await tx.query.deleteFrom('admin_tokens').where('expires_at', '<=', Date.now()).execute()
      await tx.insertRows('admin_tokens', [{ hash: hashSecret(token), scope, expires_at, person_id }])
      return token
    })
  }

  find(token: string): Promise<{ scope: TokenScope; person_id: string | null } | undefined> {
    return this.#db.query
      .selectFrom('admin_tokens')
      .select(['scope', 'person_id'])
      .where('hash', '=', hashSecret(token))
      .where((eb) => eb.or([eb('expires_at', 'is', null), eb('expires_at', '>', Date.now())]))
      .$narrowType<{ scope: TokenScope }>()
      .executeTakeFirst()
  }

  async scopeOf(token: string): Promise<TokenScope | undefined> {
    return (await this.find(token))?.scope
  }

  async revoke(token: string): Promise<void> {
    await this.#db.query.deleteFrom('admin_tokens').where('hash', '=', hashSecret(token)).execute()
  }

  async revokeAllOf(personId: string): Promise<void> {
    await this.#db.query.deleteFrom('admin_tokens').where('person_id', '=', personId).execute()
  }

  /** Returns how many there were. */
  async revokeAll(): Promise<number> {
    return Number((await this.#db.query.deleteFrom('admin_tokens').executeTakeFirstOrThrow()).numDeletedRows)
  }
}
