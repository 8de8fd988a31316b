import { printable, printableLines } from '../../wire/printable.ts'

/** A result. Nothing that reaches it can drive the terminal. */
export function print(text: string): void {
  process.stdout.write(`${printableLines(text)}\n`)
}

/** Advice, progress or a warning, which stay out of a pipe's way. */
export function note(text: string): void {
  process.stderr.write(`${printableLines(text)}\n`)
}

/** Rows as aligned columns. The first row is the heading, if there is one. */
export function table(rows: (string | number)[][]): string {
  const cells = rows.map((row) => row.map((cell) => printable(String(cell))))
  const widths: number[] = []
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length)
  }
  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] as number)).join('  ')
  return cells.map((row) => line(row).trimEnd()).join('\n')
}
