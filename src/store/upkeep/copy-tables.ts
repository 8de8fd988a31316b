import { sql } from 'kysely'
import type { Database } from '../db/database.ts'
import { TABLES } from '../db/schema.ts'

const RECORDS_PER_STEP = 5000

/** Replaces all that one store holds by one moment of another, on either engine, in one transaction. */
export function copyTables(from: Database, to: Database): Promise<void> {
  return from.snapshot((source) =>
    to.write(async (target) => {
      for (const table of TABLES) {
        // Triggers move the target's own revision as the rows arrive.
        if (table === 'revision') continue
        await sql`DELETE FROM ${sql.table(table)}`.execute(target.query)
        if (table === 'records') await copyRecords(source, target)
        else await target.insertRows(table, await source.query.selectFrom(table).selectAll().execute())
      }
    }),
  )
}

async function copyRecords(source: Database, target: Database): Promise<void> {
  const records = source.query.selectFrom('records').selectAll().orderBy('id').limit(RECORDS_PER_STEP)
  for (let after: number | undefined = 0; after !== undefined; ) {
    const rows = await records.where('id', '>', after as number).execute()
    await target.insertRows('records', rows)
    // Waits for those inserts, so that no more than a step is ever held in memory.
    await sql`SELECT 1`.execute(target.query)
    after = rows.at(-1)?.id
  }
}
