import { ToolList } from '../../policy/tool-entries.ts'
import { Problem } from '../../problem.ts'
import type { Server } from '../../store/registry/entities.ts'
import { fewAtATime } from '../few-at-a-time.ts'
import { causeOf, loginAdvice, type Placement } from '../import/plan.ts'
import { register } from '../import/register.ts'
import { cannot } from '../import/variables.ts'
import type { Admin } from '../operation.ts'
import { registeredServer } from '../servers/registered.ts'
import { testServer } from '../servers/test.ts'
import { cleanCopies, leave, type MoveOptions, type Moving, moveEntries } from './move.ts'
import type { FilePlan, SetupRow } from './plan.ts'

export interface SetupOptions extends MoveOptions {
  unconfined: boolean
}

export interface SetupOutcome {
  /** The files that were changed, with the names of their keys. */
  files: { file: string; keys: string[] }[]
  warnings: string[]
}

type Readiness = { server: Server; tools: string[]; warnings: string[] } | Pick<SetupRow, 'status' | 'detail'>

async function permittedTools(admin: Admin, name: string): Promise<string[]> {
  const { tools, permitted } = await testServer(admin, { id: name })
  // The allowlist may name tools that the server lists only to some clients, and the client's rules cover those too.
  const server = await registeredServer(admin.store, name)
  const named = new ToolList(server.rules.allowed_tools ?? [], { server, isServersOwn: true, isGuard: false }).names
  if (tools.length === 0 || permitted.length > 0) return [...new Set([...permitted, ...named.keys()])]
  throw cannot(`The gateway permits none of its tools; run: sablegw servers edit ${name} --tools a,b`)
}

async function prepare(admin: Admin, placement: Placement, unconfined: boolean): Promise<Readiness> {
  const { name } = placement.server
  const needsLogin = { status: 'needs_login', detail: `${loginAdvice(name)}, and then setup again.` } as const
  if (placement.state === 'needs_login') return needsLogin
  try {
    const { tools, warnings } =
      placement.state === 'new'
        ? await register(admin, placement, { restrictions: [], unconfined })
        : { tools: await permittedTools(admin, name), warnings: [] }
    return tools ? { server: await registeredServer(admin.store, name), tools, warnings } : needsLogin
  } catch (error) {
    return { status: 'stays', detail: causeOf(error) }
  }
}

/** Carries a plan out, and sets the outcome in each of its rows. A file that fails does not stop the others. */
export async function runSetup(admin: Admin, plans: FilePlan[], options: SetupOptions): Promise<SetupOutcome> {
  const outcome: SetupOutcome = { files: [], warnings: [] }
  const placements = new Map(
    plans.flatMap(({ candidates }) => candidates.map(({ placement }) => [placement.server.name, placement])),
  )
  const prepared = new Map<string, Readiness>()
  await fewAtATime([...placements], async ([name, placement], index) => {
    options.onProgress(`[${index + 1}/${placements.size}] Trying ${name}`)
    const readiness = await prepare(admin, placement, options.unconfined)
    prepared.set(name, readiness)
    if ('warnings' in readiness) outcome.warnings.push(...readiness.warnings.map((warning) => `${name}: ${warning}`))
  })

  for (const { config, candidates } of plans) {
    const entries: Moving[] = []
    for (const candidate of candidates) {
      const readiness = prepared.get(candidate.placement.server.name) as Readiness
      if ('status' in readiness) leave(candidate, readiness.detail, readiness.status)
      else entries.push({ ...candidate, ...readiness })
    }
    try {
      const keys = await moveEntries(admin, config, entries, options)
      if (keys.length > 0) outcome.files.push({ file: config.file.path, keys })
      await cleanCopies(admin, config)
    } catch (error) {
      if (!(error instanceof Problem)) throw error
      const waiting = entries.filter(({ row }) => row.status === 'planned')
      for (const entry of waiting) leave(entry, error.message)
      if (waiting.length === 0) outcome.warnings.push(`A copy may still hold the moved secrets. ${error.message}`)
    }
  }
  return outcome
}
