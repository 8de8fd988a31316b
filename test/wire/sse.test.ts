import { createParser } from 'eventsource-parser'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { TooLarge } from '../../src/wire/lines.ts'
import { SseReader, sseEvent } from '../../src/wire/sse.ts'

const RUNS = { seed: 20_270_103, numRuns: 1500 }

function read(chunks: (string | Buffer)[], maxBytes = 1 << 20) {
  const data = []
  const reader = new SseReader(maxBytes, (bytes) => data.push(bytes.toString()))
  for (const chunk of chunks) reader.push(Buffer.from(chunk))
  reader.end()
  return { data, retryMs: reader.retryMs, lastEventId: reader.lastEventId }
}

function readByOracle(bytes: Buffer) {
  const found = { data: [], retryMs: undefined }
  const parser = createParser({
    onEvent: ({ event = 'message', data }) => event === 'message' && data !== '' && found.data.push(data),
    onRetry: (milliseconds) => Object.assign(found, { retryMs: milliseconds }),
  })
  // It holds back a final CR until it knows that no LF follows.
  parser.feed(new TextDecoder().decode(bytes).replace(/\r$/, '\r\n'))
  return found
}

const field = fc.constantFrom(
  'data',
  'data',
  'data',
  'event',
  'id',
  'retry',
  '',
  'Data',
  'datas',
  ' data',
  '\ufeffdata',
)
const value = fc.constantFrom('', 'message', 'messages', 'ping', '250', '2x', '{"a":"é😀"}', 'a: b', ' ', '\u2028')
const line = fc.tuple(field, fc.constantFrom(':', ': ', ':  ', ''), value).map((parts) => parts.join(''))
const ending = fc.constantFrom('\n', '\r', '\r\n', '\n\n', '\r\r', '\r\n\r\n')
const stream = fc
  .tuple(fc.constantFrom('', '\ufeff'), fc.array(fc.tuple(line, ending), { maxLength: 20 }), line)
  .map((parts) => Buffer.from(parts.flat(2).join('')))

function cut(bytes: Buffer, sizes: number[]) {
  let at = 0
  const chunks = sizes.map((size) => {
    at += size
    return bytes.subarray(at - size, at)
  })
  return [...chunks, bytes.subarray(at)]
}

test('any stream, however it is chunked, reads as it does with eventsource-parser', () => {
  const sizes = fc.array(fc.nat(12), { maxLength: 60, size: 'max' })
  fc.assert(
    fc.property(stream, sizes, (bytes, chunkSizes) => {
      const { data, retryMs } = read(cut(bytes, chunkSizes))
      expect({ data, retryMs }).toEqual(readByOracle(bytes))
    }),
    RUNS,
  )
})

test('a written event reads back as the same JSON, whatever line breaks it had', () => {
  fc.assert(
    fc.property(fc.jsonValue(), ending, (json, lineBreak) => {
      const text = `${lineBreak}${JSON.stringify(json, null, 1).replaceAll('\n', lineBreak)}${lineBreak}`
      const { data } = readByOracle(Buffer.concat(sseEvent(Buffer.from(text))))
      expect(data.map((each) => JSON.parse(each))).toEqual([JSON.parse(text)])
    }),
    { ...RUNS, numRuns: 200 },
  )
})

test.each([
  ['an event with no data', 'id: 1\n\n', '1'],
  ['a later event with no id', 'id: 1\n\ndata: x\n\n', '1'],
  ['an event that was cut short', 'id: 1\n\nid: 2\ndata: x\n', '1'],
  ['an id with a NUL', 'id: 1\n\nid: 2\0\n\n', '1'],
  ['an empty id', 'id: 1\n\nid\n\n', ''],
])('the id to resume from, after %s', (_name, text, id) => {
  expect(read([text]).lastEventId).toBe(id)
})

test('bytes that are not UTF-8 are handed on unmended', () => {
  const seen = []
  new SseReader(100, (bytes) => seen.push([...bytes])).push(Buffer.from('data: \xff\n\n', 'latin1'))
  expect(seen).toEqual([[0xff]])
})

test.each([
  ['one line', (size) => [`data: ${'x'.repeat(size)}\n\n`]],
  ['one line sent a byte at a time', (size) => [...`data: ${'x'.repeat(size)}\n\n`]],
  ['empty lines', (size) => [`${'data\n'.repeat(size + 1)}\n`]],
])('an event of %s may be as large as the cap, and no larger', (_name, chunksOf) => {
  expect(read([...chunksOf(1000), ...chunksOf(1000)], 1000).data.map(({ length }) => length)).toEqual([1000, 1000])
  expect(() => read(chunksOf(1001), 1000)).toThrow(TooLarge)
})
