import { z } from 'zod'
import { type Names, namesOf, searchKeys, searchServers } from '../../store/ledger/names.ts'
import type { Store } from '../../store/store.ts'
import { type Admin, operation } from '../operation.ts'
import { EVERYONE, ownerScope } from '../roles.ts'
import { searchField } from './filter.ts'
import { limitField, offsetField, offsetPage } from './paging.ts'

interface Mentions {
  key_id?: string | null
  server_id?: string | null
  person_id?: string | null
  subject?: string
  policy?: string | { id: string | null }
}

export function idsIn({ key_id, server_id, person_id, subject, policy }: Mentions): (string | null | undefined)[] {
  return [key_id, server_id, person_id, subject, typeof policy === 'object' ? policy?.id : undefined]
}

/** A signed record cannot take further members, so names travel beside it, by id. */
export const namesIn = (store: Store, records: Mentions[]): Promise<Names> => namesOf(store, records.flatMap(idsIn))

/** A member learns of no server here that their own records do not name. */
async function serversUsedBy(admin: Admin): Promise<string[] | undefined> {
  const person_id = ownerScope(admin)
  if (person_id === undefined) return undefined
  return (await admin.store.usage.sum('server_id', { person_id })).map(({ group }) => group as string)
}

export const listFilterChoices = operation({
  summary: 'Search the keys or servers that the ledger can be filtered by, ended ones too',
  roles: EVERYONE,
  input: z.strictObject({
    of: z.enum(['key', 'server']),
    search: searchField.describe('Part of a name, or a whole id'),
    limit: limitField.default(50),
    offset: offsetField,
  }),
  async run(admin, { of, search, limit, offset }) {
    const query = { text: search, limit: limit + 1, offset }
    const found = await (of === 'key'
      ? searchKeys(admin.store, query, ownerScope(admin))
      : searchServers(admin.store, query, await serversUsedBy(admin)))
    return { data: found.slice(0, limit), ...offsetPage(found.length > limit, offset + limit) }
  },
})
