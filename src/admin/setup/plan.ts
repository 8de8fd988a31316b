import { accessSync, constants } from 'node:fs'
import { dirname } from 'node:path'
import { Problem } from '../../problem.ts'
import type { Store } from '../../store/store.ts'
import { type ClientConfig, readClientConfig, realPath } from '../import/client-config.ts'
import { readClientFile } from '../import/client-file.ts'
import type { Client, Entry } from '../import/clients/client.ts'
import { causeOf, nameFor, type Place, type Placement, pointsAtGateway } from '../import/plan.ts'
import { obstacleIn } from '../import/restrictions.ts'
import type { ClientName } from '../import/snippets.ts'
import { cannot } from '../import/variables.ts'
import { editedBytes } from './edit-file.ts'
import { historyOf } from './history.ts'
import { GATEWAY_ENTRY, installedKey, scopeOf } from './keys.ts'

/** What is to become of one entry, or has. It holds no secret. */
export interface SetupRow {
  client: ClientName
  file: string
  /** Null for an entry that all projects have. */
  project: string | null
  /** Null if the whole file cannot be read. */
  entry: string | null
  /** The server's name in the gateway. */
  name: string | null
  status: 'planned' | 'moved' | 'needs_login' | 'stays'
  detail: string
}

interface Candidate {
  entry: Entry
  placement: Placement
  row: SetupRow
}

export interface FilePlan {
  config: ClientConfig
  candidates: Candidate[]
}

function checkWritable(path: string): void {
  try {
    for (const needed of [path, dirname(realPath(path))]) accessSync(needed, constants.W_OK)
  } catch {
    throw cannot('Its file is read-only.')
  }
}

/** Only Claude Code lets a project have an entry of its own outside the files that the project shares. */
export const hasProjectEntries = ({ client }: ClientConfig): boolean => client.name === 'claude-code'

function obstacleTo(config: ClientConfig, entry: Entry): string | undefined {
  const here = obstacleIn(config.restrictions(entry, entry.project))
  if (here || entry.project) return here
  for (const project of config.projects) {
    const all = config.restrictions(entry, project)
    const obstacle = obstacleIn(hasProjectEntries(config) ? all.filter(({ effect }) => effect !== 'off') : all)
    if (obstacle) return `In ${project}: ${obstacle}`
  }
  return undefined
}

async function planFile(
  store: Store | undefined,
  place: Place,
  config: ClientConfig,
  rows: SetupRow[],
): Promise<FilePlan> {
  const { client, file } = config
  const history = await historyOf(store, client.name, file.path)
  const candidates: Candidate[] = []
  for (const entry of config.entries) {
    if (entry.key === GATEWAY_ENTRY && pointsAtGateway(entry)) continue
    const { project, key } = entry
    const row: SetupRow = {
      client: client.name,
      file: file.path,
      project,
      entry: key,
      name: null,
      status: 'stays',
      detail: '',
    }
    rows.push(row)
    try {
      const obstacle = pointsAtGateway(entry) ? 'It points at a gateway already.' : obstacleTo(config, entry)
      if (obstacle) throw cannot(obstacle)
      await installedKey(store, history, file, scopeOf(entry))
      checkWritable(file.path)
      editedBytes(file, { remove: [[...entry.under, key]], add: [] })
      const owner = `-${
        nameFor(project?.split(/[/\\]/).at(-1) ?? '')
          .slice(0, 14)
          .replace(/[_-]+$/, '') || client.name
      }`
      const placement = await place(config, entry, ['', owner, ...[2, 3, 4, 5].map((number) => `${owner}-${number}`)])
      const isRestricted = config.restrictions(entry, project).length > 0
      const detail = placement.summary + (isRestricted ? "; its key gets the client's rules for it" : '')
      candidates.push({
        entry,
        placement,
        row: Object.assign(row, { name: placement.server.name, status: 'planned', detail }),
      })
    } catch (error) {
      row.detail = causeOf(error)
    }
  }
  return { config, candidates }
}

/** Finds the clients' files and decides what to do with each entry. Nothing is run, dialled or stored. */
export async function planSetup(
  store: Store | undefined,
  clients: Client[],
  place: Place,
): Promise<{ files: FilePlan[]; rows: SetupRow[] }> {
  const files: FilePlan[] = []
  const rows: SetupRow[] = []
  for (const client of clients) {
    for (const path of client.userFiles()) {
      const own: SetupRow[] = []
      try {
        const file = readClientFile(path)
        if (!file) continue
        const sharing = files.find(({ config }) => realPath(config.file.path) === realPath(path))
        if (sharing) throw cannot(`It is a link to the same file as ${sharing.config.file.path}.`)
        files.push(await planFile(store, place, readClientConfig(file, client), own))
        rows.push(...own)
      } catch (error) {
        if (!(error instanceof Problem)) throw error
        rows.push({
          client: client.name,
          file: path,
          project: null,
          entry: null,
          name: null,
          status: 'stays',
          detail: error.message,
        })
      }
    }
  }
  return { files, rows }
}
