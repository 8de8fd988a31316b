import { z } from 'zod'
import { namesOf } from '../../store/ledger/names.ts'
import { findRuns, type Run } from '../../store/ledger/runs.ts'
import { operation } from '../operation.ts'
import { EVERYONE } from '../roles.ts'
import { resolveFilter, searchField, usageFilterFields } from './filter.ts'
import { limitField, offsetField, offsetPage } from './paging.ts'

export interface RunView
  extends Pick<Run, 'id' | 'calls' | 'errors' | 'refusals' | 'reads' | 'cost_micro_usd' | 'pruned'> {
  /** The agent of `sablegw run`, or else the name of the first key that sent this id. */
  agent: string | null
  key_ids: string[]
  started_at: string
  last_record_at: string
  /** Null for an id that a caller only sent with its calls, since such a run has no recorded end. */
  status: 'running' | 'finished' | null
  /** These two are null after the record of its end is pruned. */
  exit_code: number | null
  stopped_by: string | null
}

const { server: _server, tool: _tool, ...runFilterFields } = usageFilterFields

export const listRuns = operation({
  summary: 'List the runs in the ledger, the latest to start first',
  roles: EVERYONE,
  input: z.strictObject({
    ...runFilterFields,
    search: searchField.describe("Part of a run's id, or of its agent's or key's name"),
    limit: limitField.default(50),
    offset: offsetField,
  }),
  async run(admin, { search, limit, offset, ...input }) {
    const found = await findRuns(admin.store, {
      ...(await resolveFilter(admin, input)),
      search,
      limit: limit + 1,
      offset,
    })
    const runs = found.slice(0, limit)
    const names = await namesOf(
      admin.store,
      runs.flatMap(({ key_ids }) => key_ids),
    )
    const data = runs.map(
      ({ id, first_at, last_at, has_started, has_finished, finish, ...figures }): RunView => ({
        id,
        agent: names[figures.key_ids[0] ?? ''] ?? null,
        started_at: new Date(first_at).toISOString(),
        last_record_at: new Date(last_at).toISOString(),
        status: has_finished ? 'finished' : has_started ? 'running' : null,
        exit_code: (finish?.details?.exit_code as number | undefined) ?? null,
        stopped_by: (finish?.details?.stopped_by as string | undefined) ?? null,
        ...figures,
      }),
    )
    return { data, names, ...offsetPage(found.length > limit, offset + limit) }
  },
})
