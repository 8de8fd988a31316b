import { existsSync } from 'node:fs'
import { explainStoreError } from '../../store/db/database.ts'
import type { Home } from '../../store/home.ts'
import { openStore } from '../../store/open.ts'
import * as checks from './checks.ts'

export interface Diagnosis extends checks.Finding {
  check: string
}

/** Checks a home, and makes none. One failure does not hide the other findings. */
export async function examine(home: Home, onProgress: (fraction: number) => void): Promise<Diagnosis[]> {
  const failure = (error: unknown): checks.Finding =>
    checks.failed((explainStoreError(error, home.storeFile) as Error).message)
  const run = async (check: string, find: () => checks.Finding | Promise<checks.Finding>): Promise<Diagnosis> => ({
    check,
    ...(await Promise.resolve().then(find).catch(failure)),
  })

  if (!existsSync(home.storeFile)) {
    const remedy = 'Run "sablegw servers add" to start one, or "sablegw restore" with a backup.'
    return [{ check: 'store', ...checks.failed(`There is no store in ${home.folder}. ${remedy}`) }]
  }
  const found = [
    await run('permissions', () => checks.permissions(home)),
    await run('disk', () => checks.diskSpace(home)),
  ]
  try {
    const store = await openStore(home)
    try {
      found.push(
        await run('store', () => checks.storeFile(store)),
        await run('secrets', () => checks.secrets(store)),
        await run('chain', () => checks.chain(store, onProgress)),
        await run('gateway', () => checks.gateway(store)),
        await run('limits', () => checks.limits(store)),
      )
      const servers = store.servers.registered()
      found.push(
        ...(await Promise.all(servers.map((each) => run(`server ${each.name}`, () => checks.server(store, each))))),
      )
    } finally {
      store.close()
    }
  } catch (error) {
    found.push({ check: 'store', ...failure(error) })
  }
  return found
}
