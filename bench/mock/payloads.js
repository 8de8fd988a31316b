// What the mock sends and the load generator expects. `scale` multiplies each size.

const WORDS = 'ledger gateway "quoted" receipt naïve budget path\\to signed upstream policy the of and a\n'.split(' ')
const SCRIPTS = ['署名された領収書', 'подписанная квитанция', 'إيصال موقّع', 'हस्ताक्षरित रसीद', '🧾✅', 'tab\there']

const times = (count, make) => Array.from({ length: Math.round(count) }, (_, index) => make(index))
const pick = (list, index) => list[(Math.imul(index + 1, 0x9e3779b1) >>> 8) % list.length]

/** The JSON of as many items as fit in `bytes`. */
function jsonListOf(bytes, make) {
  const items = []
  for (let size = 0; size < bytes; ) {
    items.push(JSON.stringify(make(items.length)))
    size += Buffer.byteLength(items.at(-1)) + 1
  }
  return `[${items.join()}]`
}

// Keys are out of order, as in real data, so that a canonical form has to sort them.
const row = (index) => ({
  sku: 100_000 + index,
  name: `${pick(WORDS, index)} ${pick(WORDS, index * 7)}`,
  price: (index % 9973) / 100,
  in_stock: index % 3 > 0,
  tags: ['new', pick(WORDS, index * 3)],
  location: { shelf: index % 40, aisle: null },
})

const tree = (index, depth) =>
  depth === 0 ? pick(SCRIPTS, index) : { [pick(SCRIPTS, index + depth)]: [tree(index, depth - 1), 1e21 / depth], depth }

export const textJson = (scale) => JSON.stringify(times(41_000 * scale, (index) => pick(WORDS, index)).join(' '))
export const rowsJson = (scale) => jsonListOf(1_000_000 * scale, row)
export const nestedJson = (scale) => jsonListOf(200_000 * scale, (index) => tree(index, 1 + (index % 24)))
export const progressEvents = (scale) => 1000 * scale

export const toolList = (scale) =>
  times(500 * scale, (index) => ({
    name: `tool_${index}`,
    description: times(30, (word) => pick(WORDS, index + word)).join(' '),
    inputSchema: {
      type: 'object',
      properties: { query: { type: 'string', description: 'What to look for' }, limit: { type: 'integer' } },
      required: ['query'],
    },
  }))

export const FAULTS = ['reset', 'html', 'garbage', 'cut']
const CALLED = ['small', 'sse', 'text', 'rows', 'nested', 'arguments', 'progress', 'slow', ...FAULTS]

/** The allowlist of every gateway that has one. It leaves `tool_1` out. */
export const ALLOWED_TOOLS = [...CALLED, ...times(240, (index) => `tool_${index * 2}`)]
