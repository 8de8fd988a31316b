import type { Finding } from '../../run/agentfile/agentfile.ts'
import { printable } from '../../wire/printable.ts'

export const hasErrors = (findings: Finding[]): boolean => findings.some(({ severity }) => severity === 'error')

export const byLine = (findings: Finding[]): Finding[] => findings.toSorted((a, b) => a.line - b.line)

/** One line each, in the form that editors can jump from. */
export const findingLines = (file: string, findings: Finding[]): string[] =>
  byLine(findings).map(({ severity, line, message }) => printable(`${file}:${line}: ${severity}: ${message}`))
