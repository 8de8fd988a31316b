import { mintKey } from '../admin/keys/mint.ts'
import type { Admin } from '../admin/operation.ts'
import { NO_RULES, type Rules } from '../policy/rules.ts'
import { NO_LIMITS } from '../policy/spending.ts'
import { newId } from '../store/ids.ts'
import type { Key } from '../store/registry/entities.ts'
import type { Store } from '../store/store.ts'
import type { Agentfile } from './agentfile/agentfile.ts'
import { mandateFor } from './mandate.ts'
import type { RunServer } from './servers.ts'

/** What the gate presents to the gateway for one of the agent's servers. The secret never leaves this process. */
interface Route {
  secret: string
  serverRef: string
}

export interface StartedRun {
  key: Key
  secret: string
  /** By the server's id in the Agentfile. */
  routes: Map<string, Route>
  notes: string[]
}

/** Makes a run's key, mandate and servers, and puts its start on record, in one transaction. */
export async function startRun(
  { store, actor }: Admin,
  run: { id: string; agentfile: Agentfile; servers: RunServer[]; confined: boolean },
): Promise<StartedRun> {
  const { name, spending, flow } = run.agentfile
  const owner = { id: run.id, process_id: await store.presence.enter() }

  async function addKey(store: Store, fields: Partial<Key>, rules?: Rules): Promise<[Key, string]> {
    const { key: blank, secret } = mintKey(name)
    const policy = rules && {
      id: newId('pol'),
      name,
      created_at: blank.created_at,
      ended_at: null,
      rules,
      key_id: blank.id,
    }
    const key = { ...blank, run: owner, policy_id: policy?.id ?? null, ...fields }
    await store.keys.save(key)
    if (policy) await store.policies.save(policy)
    return [key, secret]
  }

  /** A policy covers all of a key's servers, so each registered server is narrowed by a key of its own. */
  async function narrow(store: Store, parent: Key, serverId: string, rules: Rules): Promise<string> {
    const lineage = { parent_id: parent.id, root_id: parent.id, mandate_id: parent.mandate_id }
    // A policy would read a prompt named "a/b" as the prompt "b" of the server "a".
    const allowed_prompts = rules.allowed_prompts?.map((prompt) => `${serverId}/${prompt}`) ?? null
    const [, secret] = await addKey(store, { ...lineage, server_ids: [serverId] }, { ...rules, allowed_prompts })
    return secret
  }

  return store.change(async ({ store, record }) => {
    const { mandate, change, notes } = await mandateFor(store, run.agentfile)
    if (change) {
      await store.mandates.save(mandate)
      const details = { name, budgets: mandate.limits.budgets }
      await record({ kind: 'admin', action: `mandate.${change}`, actor, subject: mandate.id, details })
    }
    const server_ids = [...new Set(run.servers.map(({ server }) => server.id))]
    const limits = { ...NO_LIMITS, budgets: spending.run === undefined ? {} : { total: spending.run } }
    const [key, secret] = await addKey(
      store,
      { mandate_id: mandate.id, server_ids, limits },
      flow ? { ...NO_RULES, flow } : undefined,
    )
    const routes = new Map<string, Route>()
    for (const { entry, server, target } of run.servers) {
      if (target) {
        await store.servers.save(server)
        await store.servers.setTarget(server.id, target)
      }
      routes.set(entry.id, {
        serverRef: server.id,
        secret: target ? secret : await narrow(store, key, server.id, entry.rules),
      })
    }
    const details = { actor, confined: run.confined, servers: [...routes.keys()] }
    await record({ kind: 'run', event: 'run_started', agent: name, run_id: run.id, key_id: key.id, details })
    return { key, secret, routes, notes }
  })
}
