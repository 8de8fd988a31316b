import type { ArgumentMatches } from './arguments.ts'
import type { Pass } from './pass.ts'

export interface Verdict {
  outcome: 'intact' | 'unknown_signer' | 'broken'
  /** One sentence for people. It holds no text from the input, other than numbers and a well-formed signer. */
  message: string
  /** Records read, without an export's header. */
  count: number
  signers: string[]
  completeness: 'complete' | 'filtered' | 'unproven'
  /** Fewer than `count` when the chain vouched for the rest of a long export. */
  signatures_checked: number
  /** Responses that matched the `result_fp` of their receipt. */
  answers_checked: number
  /** Null unless arguments were given. */
  args_matches: ArgumentMatches | null
  /** The last record that a prune removed from the start of a complete export. */
  pruned_through: number | null
  /** The `restore` records of an export. */
  restored_at: number[]
}

type Findings = Omit<Verdict, 'outcome' | 'message'>

function findingsOf(pass: Pass): Findings {
  const chain = pass.export
  return {
    count: pass.count,
    signers: [...pass.signers],
    completeness: chain ? (chain.filtered ? 'filtered' : 'complete') : 'unproven',
    signatures_checked: pass.signaturesChecked,
    answers_checked: pass.answersChecked,
    args_matches: pass.matcher?.matches ?? null,
    pruned_through: chain && !chain.filtered && chain.firstSeq > 1 ? chain.firstSeq - 1 : null,
    restored_at: chain?.restoredAt ?? [],
  }
}

export function brokenVerdict(pass: Pass, message: string): Verdict {
  return { outcome: 'broken', message, ...findingsOf(pass), completeness: 'unproven', pruned_through: null }
}

function records(seqs: number[], total: number): string {
  const rest = total > seqs.length ? ` and ${total - seqs.length} more` : ''
  return `${total === 1 ? 'record' : 'records'} ${seqs.join(', ')}${rest}`
}

function completenessClause({ completeness, pruned_through }: Findings): string {
  if (completeness === 'unproven') return "completeness is unproven without an export's header"
  if (completeness === 'filtered') return 'the export is filtered, so it is not the whole chain'
  if (pruned_through === null) return 'the export is complete'
  return `the export is complete after a recorded prune through record ${pruned_through}`
}

/** The verdict on input in which no fault was found. */
export function soundVerdict(pass: Pass, trusted: string[]): Verdict {
  const findings = findingsOf(pass)
  const { count, signatures_checked, answers_checked, args_matches, restored_at } = findings
  const stranger = findings.signers.find((signer) => !trusted.includes(signer))
  const subject = count === 0 ? 'An export of no records is' : count === 1 ? '1 record is' : `${count} records are`
  const clauses = [
    `${subject} intact ${stranger ? `but from the unknown signer ${stranger}` : 'and signed by a trusted key'}`,
    answers_checked === 1 && 'the answer matches its receipt',
    answers_checked > 1 && `${answers_checked} answers match their receipts`,
    pass.answersUncovered > 0 && "the text of the gateway's own errors is not signed",
    args_matches && `the arguments match ${records(args_matches.seqs, args_matches.count)}`,
    completenessClause(findings),
    restored_at.length > 0 && `the chain was resumed from a backup at ${records(restored_at, restored_at.length)}`,
    signatures_checked < count && `${count - signatures_checked} were checked by the chain and digest, not one by one`,
  ]
  return {
    outcome: stranger ? 'unknown_signer' : 'intact',
    message: `${clauses.filter(Boolean).join('; ')}.`,
    ...findings,
  }
}
