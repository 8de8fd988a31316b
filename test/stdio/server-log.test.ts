import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ProcessLog, ServerLog } from '../../src/upstream/stdio/server-log.ts'

const TOKEN = 'a-token-of-the-server'
const PEM = '-----BEGIN KEY-----\nfirstLineOfTheKey\nsecondLineOfTheKey\n-----END KEY-----'

function logged(chunks: string[]) {
  const log = new ServerLog()
  const own = new ProcessLog(log, [PEM, TOKEN, 'short'])
  for (const chunk of chunks) own.stderr(Buffer.from(chunk))
  own.finish()
  return log.linesAfter(0).map(({ text }) => text)
}

test('no credential shows, however the output is cut into chunks', () => {
  const output = `a ${TOKEN}\r\n\x1b[31m${TOKEN.slice(0, 5)}\x1b[0m${TOKEN.slice(5)}\n${PEM}\nshort`
  const check = fc.property(fc.uniqueArray(fc.nat(output.length), { maxLength: 8 }), (cuts) => {
    const edges = [0, ...cuts.sort((a, b) => a - b)]
    const lines = logged(edges.map((from, at) => output.slice(from, edges[at + 1])))
    expect(lines.slice(0, 2)).toEqual(['a [sealed]', '[sealed]'])
    expect(lines.join()).not.toMatch(/token|LineOfTheKey|short/)
  })
  fc.assert(check, { seed: 17, numRuns: 200 })
})

test('only the latest output is kept, and a line without end is left out whole', () => {
  const lines = logged([
    ...Array.from({ length: 5000 }, (_, at) => `${at} ${'x'.repeat(200)}\n`),
    `${'y'.repeat(20_000)}a-tok`,
    'en-of-the-server\nlast',
  ])
  expect(lines.length).toBeLessThan(1000)
  expect(lines.slice(-3)).toEqual([expect.stringMatching(/^4999 /), 'A very long line is left out.', 'last'])
})
