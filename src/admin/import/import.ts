/** `servers import`. It makes no key, so an entry's restrictions become the server's own. */
import { isPattern } from '../../policy/tool-entries.ts'
import type { Server } from '../../store/registry/entities.ts'
import type { Admin } from '../operation.ts'
import type { ClientConfig } from './client-config.ts'
import type { Entry } from './clients/client.ts'
import { causeOf, loginAdvice, type Place, type Placement, pointsAtGateway } from './plan.ts'
import { register } from './register.ts'
import { obstacleIn, type Restriction, sortTools } from './restrictions.ts'
import { cannot } from './variables.ts'

/** What is to become of one entry, or has. It holds no secret. */
export interface ImportRow {
  entry: string
  /** The server's name in the gateway. */
  name: string | null
  status: 'planned' | 'added' | 'needs_login' | 'present' | 'skipped'
  detail: string
}

export interface Step {
  row: ImportRow
  /** Set for a server that is to be added. */
  addition?: { placement: Placement; restrictions: Restriction[] }
}

const skipped = (entry: string, error: unknown): ImportRow => ({
  entry,
  name: null,
  status: 'skipped',
  detail: causeOf(error),
})

/** The strictest of what any project says, since the server will be open to all. */
function allRestrictions(config: ClientConfig, entry: Entry): Restriction[] {
  const projects = entry.project ? [entry.project] : [null, ...config.projects]
  const all = projects.flatMap((project) => config.restrictions(entry, project))
  return all.filter(({ effect }) => effect !== 'replaced')
}

function keepsAll({ rules }: Server, restrictions: Restriction[]): boolean {
  if (!rules.allowed_tools || rules.allowed_tools.some(isPattern)) return false
  const { denied, asked } = sortTools(rules.allowed_tools, restrictions)
  return denied.length === 0 && asked.every((tool) => rules.require_approval_for.includes(tool))
}

/** Decides what to do with each entry. Nothing is run, dialled or stored. */
export async function planImport(place: Place, config: ClientConfig): Promise<Step[]> {
  const steps: Step[] = []

  async function plan(entry: Entry): Promise<Step> {
    const row = (status: ImportRow['status'], name: string | null, detail: string): ImportRow => ({
      entry: entry.key,
      name,
      status,
      detail,
    })
    if (pointsAtGateway(entry)) return { row: row('present', null, 'It points at a gateway already.') }
    const restrictions = allRestrictions(config, entry)
    const obstacle = obstacleIn(restrictions)
    if (obstacle) throw cannot(obstacle)
    const placement = await place(config, entry)
    const { server, state, summary } = placement
    const earlier = steps.find(({ addition }) => addition?.placement.server === server)?.addition
    if (state === 'new' && !earlier) {
      const kept = restrictions.length > 0 ? "; keeps the client's rules for its tools" : ''
      return { row: row('planned', server.name, summary + kept), addition: { placement, restrictions } }
    }
    earlier?.restrictions.push(...restrictions)
    if (!earlier && restrictions.length > 0 && (state === 'needs_login' || !keepsAll(server, restrictions))) {
      throw cannot(`The gateway has it as "${server.name}", without the rules that this client has for its tools.`)
    }
    if (state === 'needs_login') return { row: row(state, server.name, loginAdvice(server.name)) }
    return { row: row('present', server.name, 'It is in the gateway already.') }
  }

  for (const entry of config.entries)
    steps.push(await plan(entry).catch((error) => ({ row: skipped(entry.key, error) })))
  return steps
}

export async function applyStep(admin: Admin, { row, addition }: Step, unconfined: boolean): Promise<ImportRow> {
  if (!addition) return row
  try {
    const { tools, warnings } = await register(admin, addition.placement, { ...addition, unconfined })
    if (!tools) return { ...row, status: 'needs_login', detail: loginAdvice(addition.placement.server.name) }
    return { ...row, status: 'added', detail: [`Permits ${tools.join(', ') || 'no tools'}.`, ...warnings].join(' ') }
  } catch (error) {
    return skipped(row.entry, error)
  }
}
