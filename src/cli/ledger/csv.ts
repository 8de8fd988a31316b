import { stringify } from 'csv-stringify/sync'
import { printable } from '../../wire/printable.ts'
import { type Argument, UsageError } from '../frame/command.ts'

export const CSV_FLAG = { type: 'boolean', description: 'Print the rows as CSV' } as const satisfies Argument

export function refuseCsvWithJson(csv: boolean | undefined, json: boolean): void {
  if (csv && json) throw new UsageError('--csv and --json exclude each other')
}

/**
 * Agents choose tool names and run ids, and a spreadsheet would run one that looks like a formula. The library's own
 * escape misses one after spaces, and one after a semicolon, which starts a cell where that is the list separator.
 */
const asText = (value: string): string => printable(value).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'")

export function csv(columns: string[], rows: object[]): string {
  return stringify(rows, { header: true, columns, eof: false, quoted_match: ';', cast: { string: asText } })
}
