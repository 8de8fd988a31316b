import { guardEntries } from '../../policy/permissions.ts'
import type { Rules } from '../../policy/rules.ts'
import { Problem } from '../../problem.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Store } from '../../store/store.ts'
import { type KeyView, keyView } from '../keys/view.ts'

/** The operator may extend an expired key of their own. */
const canWorkAgain = ({ status, parent_id }: KeyView): boolean =>
  status === 'active' || (status === 'expired' && parent_id === null)

const entriesOf = (rules: Rules): string[] => [
  ...(rules.allowed_tools ?? []),
  ...(rules.allowed_prompts ?? []),
  ...guardEntries(rules),
]

/** A `server/tool` entry would stop applying, and one that asks for approval would stop holding calls back. */
export async function refuseRenameWhileNamed(store: Store, server: Server): Promise<void> {
  const { name, labels = {} } = server
  const namesIt = (entries: string[]): boolean => entries.some((entry) => entry.startsWith(`${name}/`))
  if (namesIt([...entriesOf(server.rules), ...Object.values(labels).flat()])) {
    throw new Problem('conflict', `The server's own rules name it as "${name}"; take "${name}/" out of them first.`)
  }
  for (const owner of [...(await store.policies.live()), ...(await store.mandates.live())]) {
    if (!namesIt(entriesOf(owner.rules))) continue
    const key =
      'key_id' in owner && owner.key_id ? await keyView(store, await store.keys.resolve(owner.key_id)) : undefined
    if (key && !canWorkAgain(key)) continue
    const noun = key ? 'key' : 'key_id' in owner ? 'policy' : 'mandate'
    throw new Problem('conflict', `The ${noun} "${owner.name}" names this server as "${name}"; change that first.`)
  }
}
