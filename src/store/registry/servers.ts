import { type Database, startsWith } from '../db/database.ts'
import type { GroupCommit } from '../ledger/group-commit.ts'
import type { Keyring } from '../vault/keyring.ts'
import { Vault } from '../vault/vault.ts'
import type { Server, Target } from './entities.ts'
import { type Kind, Registry } from './registry.ts'

const SERVERS: Kind<Server> = { table: 'servers', noun: 'server', isNamedByOperator: ({ run_id }) => run_id === null }

export interface ServerHealth {
  /** Null while the server answers. */
  problem: string | null
  since: string
}

export class Servers extends Registry<Server> {
  readonly #keyring: Keyring
  readonly #group: GroupCommit

  constructor(db: Database, keyring: Keyring, group: GroupCommit) {
    super(db, SERVERS)
    this.#keyring = keyring
    this.#group = group
  }

  /** The operator's servers, without those of runs. */
  async registered(): Promise<Server[]> {
    return (await this.live()).filter((server) => server.run_id === null)
  }

  /** Undefined after a restore that lost the master key. */
  target(serverId: string): Promise<Target | undefined> {
    return new Vault(this.db, this.#keyring).get<Target>(`${serverId}:target`)
  }

  setTarget(serverId: string, target: Target): Promise<void> {
    return new Vault(this.db, this.#keyring).set(`${serverId}:target`, target)
  }

  /** Also destroys every sealed value whose owner starts with the server's id, and the server's documents. */
  override end(server: Server): Promise<Server> {
    return this.db.write(async (tx) => {
      const prefix = `${server.id}:`
      await new Vault(tx, this.#keyring).deleteAll(prefix)
      await tx.query
        .deleteFrom('documents')
        .where(startsWith('collection', 'server:'))
        .where(startsWith('key', prefix))
        .execute()
      await this.#group.alongside(tx, [
        tx.query.deleteFrom('server_health').where('server_id', '=', server.id).compile(),
      ])
      await tx.query.deleteFrom('tool_pins').where('server_id', '=', server.id).execute()
      return new Registry(tx, SERVERS).end(server)
    })
  }

  health(serverId: string): Promise<ServerHealth | undefined> {
    const select = this.db.query.selectFrom('server_health').select(['problem', 'since'])
    return select.where('server_id', '=', serverId).executeTakeFirst()
  }

  setHealth(server_id: string, problem: string | null): Promise<void> {
    const health = { problem, since: new Date().toISOString() }
    const upsert = this.db.query
      .insertInto('server_health')
      .values({ server_id, ...health })
      .onConflict((conflict) =>
        conflict.column('server_id').doUpdateSet(health).where('server_health.problem', 'is distinct from', problem),
      )
    return this.#group.alongside(this.db, [upsert.compile()])
  }
}
