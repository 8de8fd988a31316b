import type { ArgumentMatches } from './arguments.ts'
import type { RangeChecker } from './range.ts'
import type { Reading } from './reading.ts'

export interface Verdict {
  outcome: 'intact' | 'unknown_signer' | 'broken'
  /** One sentence for people. It holds no text from the input, other than numbers and well-formed keys and node ids. */
  message: string
  /** Records read, without an export's headers. */
  count: number
  signers: string[]
  /** `range` is whole between two dates, and `partial` lacks a chain. */
  completeness: 'complete' | 'range' | 'filtered' | 'partial' | 'unproven'
  /** Fewer than `count` when the chain vouched for the rest of a long export. */
  signatures_checked: number
  /** Responses that matched the `result_fp` of their receipt. */
  answers_checked: number
  /** Null unless arguments were given. */
  args_matches: ArgumentMatches | null
  /** The last record that a prune removed from the start of an export that is otherwise whole. See also `chains`. */
  pruned_through: number | null
  /** The `restore` records of an export. */
  restored_at: number[]
  chains: { node_id: string; count: number; pruned_through: number | null; restored_at: number[] }[]
}

type Findings = Omit<Verdict, 'outcome' | 'message'>

function completenessOf({ chains, chainsLeftOut }: Reading): Verdict['completeness'] {
  if (chains.length === 0) return 'unproven'
  if (chainsLeftOut.size > 0) return 'partial'
  if (chains.every(({ range }) => range)) return 'range'
  return chains.some(({ filtered }) => filtered) ? 'filtered' : 'complete'
}

function findingsOf(reading: Reading): Findings {
  const chains = reading.chains.map(({ nodeId = '', count, prunedThrough, restoredAt }) => ({
    node_id: nodeId,
    count,
    pruned_through: prunedThrough,
    restored_at: restoredAt,
  }))
  return {
    count: reading.count,
    signers: [...reading.signatures.signers],
    completeness: completenessOf(reading),
    signatures_checked:
      chains.length === 0 ? reading.count : reading.chains.reduce((sum, chain) => sum + chain.signaturesChecked, 0),
    answers_checked: reading.answersChecked,
    args_matches: reading.matcher?.matches ?? null,
    pruned_through: chains.find(({ pruned_through }) => pruned_through !== null)?.pruned_through ?? null,
    restored_at: chains.flatMap(({ restored_at }) => restored_at),
    chains,
  }
}

export function brokenVerdict(reading: Reading, message: string): Verdict {
  return { outcome: 'broken', message, ...findingsOf(reading), completeness: 'unproven', pruned_through: null }
}

function records(seqs: number[], total: number): string {
  const rest = total > seqs.length ? ` and ${total - seqs.length} more` : ''
  return `${total === 1 ? 'record' : 'records'} ${seqs.join(', ')}${rest}`
}

/** Such as `the chain of node "a" was left out`. */
export function leftOutClause({ chainsLeftOut }: Reading): string {
  const [first = ''] = chainsLeftOut
  const chain = /^[\w.-]{1,255}$/.test(first) ? `the chain of node "${first}"` : 'a chain'
  return chainsLeftOut.size > 1 ? `${chain} and ${chainsLeftOut.size - 1} more were left out` : `${chain} was left out`
}

function rangeClause({ since, provenUntil: until }: RangeChecker): string {
  const bound = (word: string, time: number): string =>
    Number.isFinite(time) ? ` ${word} ${new Date(time).toISOString()}` : ''
  return `no record is missing${bound('from', since)}${bound('until', until)}`
}

function completenessClause(reading: Reading, { completeness, pruned_through, chains }: Findings): string {
  if (completeness === 'unproven') return "completeness is unproven without an export's header"
  if (completeness === 'partial') return leftOutClause(reading)
  if (completeness === 'filtered') return 'the export is filtered, so it is not the whole chain'
  const range = reading.chains[0]?.range
  const whole = range ? rangeClause(range) : 'the export is complete'
  if (chains.length > 1)
    return `${whole} in all ${chains.length} chains${pruned_through === null ? '' : ', after recorded prunes'}`
  return pruned_through === null ? whole : `${whole} after a recorded prune through record ${pruned_through}`
}

/** The verdict on input in which no fault was found. */
export function soundVerdict(reading: Reading, trusted: string[]): Verdict {
  const findings = findingsOf(reading)
  const { count, signatures_checked, answers_checked, args_matches, restored_at } = findings
  const stranger = findings.signers.find((signer) => !trusted.includes(signer))
  const subject = count === 0 ? 'An export of no records is' : count === 1 ? '1 record is' : `${count} records are`
  const clauses = [
    `${subject} intact ${stranger ? `but from the unknown signer ${stranger}` : 'and signed by a trusted key'}`,
    answers_checked === 1 && 'the answer matches its receipt',
    answers_checked > 1 && `${answers_checked} answers match their receipts`,
    reading.answersUncovered > 0 && "the text of the gateway's own errors is not signed",
    args_matches && `the arguments match ${records(args_matches.seqs, args_matches.count)}`,
    completenessClause(reading, findings),
    restored_at.length > 0 && `the chain was resumed from a backup at ${records(restored_at, restored_at.length)}`,
    signatures_checked < count && `${count - signatures_checked} were checked by the chain and digest, not one by one`,
  ]
  return {
    outcome: stranger ? 'unknown_signer' : 'intact',
    message: `${clauses.filter(Boolean).join('; ')}.`,
    ...findings,
  }
}
