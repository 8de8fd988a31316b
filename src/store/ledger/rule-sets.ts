import type { Connection, Transaction } from '../db/engine.ts'
import { newRowId } from '../ids.ts'

/** The rules in force for one key on one server. */
export interface RuleSet {
  sha256: string
  /** A receipt's `policy` member, in canonical form. */
  policy: string
  /** The canonical text that `sha256` hashes. */
  rules: string
}

/**
 * Keeps each set of rules that a call was made under, so that a receipt can be explained after they change. Returns
 * their ids, by hash.
 */
export async function saveRuleSets(tx: Transaction, ruleSets: RuleSet[]): Promise<Map<string, number>> {
  if (ruleSets.length === 0) return new Map()
  const distinct = new Map(ruleSets.map((ruleSet) => [ruleSet.sha256, ruleSet]))
  const rows = [...distinct.values()].map(({ sha256, policy, rules }) => ({ id: newRowId(), sha256, policy, rules }))
  // In one order on every node, or two could wait for each other.
  rows.sort((a, b) => (a.sha256 < b.sha256 ? -1 : 1))
  tx.insertRows('rule_sets', rows, 'ON CONFLICT (sha256) DO NOTHING')
  const hashes = rows.map(({ sha256 }) => sha256)
  const saved = await tx.all<{ id: number; sha256: string }>(
    `SELECT id, sha256 FROM rule_sets WHERE sha256 ${tx.inList}`,
    hashes,
  )
  return new Map(saved.map(({ id, sha256 }) => [sha256, id]))
}

export async function readPolicy(connection: Connection, ruleSetId: number): Promise<string> {
  const [row] = await connection.all<{ policy: string }>('SELECT policy FROM rule_sets WHERE id = ?', ruleSetId)
  return row?.policy as string
}
