import type { Server, Target } from '../../store/registry/entities.ts'
import { probeServer } from '../../upstream/client/probe.ts'
import { discover } from '../../upstream/oauth/discovery.ts'
import type { Admin } from '../operation.ts'
import { addServer } from '../servers/add.ts'
import { awaitTools } from '../servers/first-tools.ts'
import { type ImportRow, loginAdvice, type Step, skipped } from './plan.ts'

async function wantsLogin(server: Server, target: Target): Promise<boolean> {
  if (target.transport !== 'http' || 'authorization' in target.headers) return false
  return discover({ server, target }).then(
    ({ demandsLogin }) => demandsLogin,
    () => false,
  )
}

/** Adds a planned server with the tools that it has now. One that does not answer is left out, for another try. */
export async function applyStep(admin: Admin, { row, addition }: Step): Promise<ImportRow> {
  if (!addition) return row
  const { server, target, input } = addition
  try {
    const probe = await probeServer(admin.store, server, target).catch(async (error) => {
      if (await wantsLogin(server, target)) return
      // Its usual remedy names commands that need the server to be registered.
      error.message = error.message.replace(/Ask the operator to renew it .*/, 'Mend its headers and import again.')
      throw error
    })
    const allowed_tools = [...new Set(probe?.tools.flatMap((tool) => tool.get('name')?.string() ?? []))]
    const { name, allow_private } = server
    const { id } = await addServer(admin, { ...input, name, allow_private, allowed_tools })
    if (probe)
      return { ...row, status: 'added', detail: `Permits ${allowed_tools.join(', ') || 'no tools, as it has none'}` }
    await awaitTools(admin.store, id)
    return { ...row, status: 'needs_login', detail: loginAdvice(name) }
  } catch (error) {
    return skipped(row.entry, error)
  }
}
