import { onTestFinished } from 'vitest'
import type { Store } from '../../src/store/store.ts'
import { TempHome } from '../support/cli.ts'
import { openHome } from '../support/home.ts'

/** A new home for one test. Each store that `open` gives has its own connections and locks, as a process has. */
export function newHome() {
  const home = new TempHome()
  const opened: Store[] = []
  onTestFinished(async () => {
    for (const store of opened) await store.close()
    await home.remove()
  })
  async function open(env: NodeJS.ProcessEnv = {}) {
    opened.push(await openHome(home.path, env))
    return opened.at(-1) as Store
  }
  return { home, open }
}

export const adminOf = (store: Store) => ({ store, actor: 'test', isLocal: true })
