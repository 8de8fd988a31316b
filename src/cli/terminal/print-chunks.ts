import { once } from 'node:events'
import { printableLines } from '../../wire/printable.ts'

/** Prints JSON Lines no faster than they are read. A pipe gets the exact bytes. */
export async function printChunks(chunks: AsyncIterable<string>): Promise<void> {
  const { stdout } = process
  for await (const chunk of chunks) {
    if (!stdout.write(stdout.isTTY ? printableLines(chunk) : chunk)) await once(stdout, 'drain')
  }
}
