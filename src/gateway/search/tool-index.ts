import type { JsonNode } from '../../wire/json.ts'
import { wordsOf } from './words.ts'

/**
 * How much a word counts in each part of a tool, and how many words that part usually has. BM25 would take the usual
 * length from the tools at hand, and the tools that a key may not use would then move its ranking.
 */
const FIELDS = {
  name: { weight: 3, usualLength: 3 },
  server: { weight: 1, usualLength: 2 },
  title: { weight: 1, usualLength: 3 },
  description: { weight: 1, usualLength: 20 },
  parameters: { weight: 0.4, usualLength: 25 },
}
/** BM25's b and k1, at their textbook values. */
const LENGTH_EFFECT = 0.75
const SATURATION = 1.2
const MAX_FIELD_CHARACTERS = 4000
const MAX_SCHEMA_DEPTH = 6

/** Keeps a fragment apart from a whole word of the same letters. */
export const fragmentTerm = (fragment: string): string => `~${fragment}`
/** A tool's whole name, bare or as `server__tool`, is a term too. */
export const nameTerm = (name: string): string => `=${name.toLowerCase()}`

/** The names, descriptions and choices of a schema's parameters. */
function parameterTexts(schema: JsonNode | undefined, depth = 0): string[] {
  if (!schema || depth > MAX_SCHEMA_DEPTH) return []
  const properties = schema.get('properties')?.entries() ?? []
  const variants = ['anyOf', 'oneOf', 'allOf'].flatMap((keyword) => schema.get(keyword)?.items() ?? [])
  const nested = [...properties.map(([, property]) => property), ...variants, schema.get('items')]
  return [
    ...properties.map(([name]) => name),
    ...[schema.get('description'), ...(schema.get('enum')?.items() ?? [])].flatMap((text) => text?.string() ?? []),
    ...nested.flatMap((inner) => parameterTexts(inner, depth + 1)),
  ]
}

interface Tool {
  /** The server's own name for it. */
  name: string
  definition: JsonNode
}

function termFrequencies(server: string, { name, definition: tool }: Tool): Map<string, number> {
  const texts: Record<keyof typeof FIELDS, string | undefined> = {
    name,
    server,
    title: (tool.get('title') ?? tool.get('annotations')?.get('title'))?.string(),
    description: tool.get('description')?.string(),
    parameters: parameterTexts(tool.get('inputSchema')).join(' '),
  }
  const frequencies = new Map([name, `${server}__${name}`].map((whole) => [nameTerm(whole), 1]))
  for (const [field, { weight, usualLength }] of Object.entries(FIELDS)) {
    const words = wordsOf(texts[field as keyof typeof FIELDS]?.slice(0, MAX_FIELD_CHARACTERS) ?? '')
    const share = weight / (1 - LENGTH_EFFECT + (LENGTH_EFFECT * words.length) / usualLength)
    const count = (term: string): unknown => frequencies.set(term, (frequencies.get(term) ?? 0) + share)
    for (const { term, fragments } of words) {
      count(term)
      for (const fragment of fragments) count(fragmentTerm(fragment))
    }
  }
  return frequencies
}

/** One server's tools by their terms. It holds nothing that depends on who asks, so all keys share it. */
export class ToolIndex {
  /** For each term, pairs of a tool's position and how strongly that tool has the term. */
  readonly postings: Map<string, number[]> = new Map()

  constructor(server: string, tools: Tool[]) {
    for (const [position, tool] of tools.entries()) {
      for (const [term, frequency] of termFrequencies(server, tool)) {
        const pairs = this.postings.get(term) ?? []
        pairs.push(position, frequency / (frequency + SATURATION))
        this.postings.set(term, pairs)
      }
    }
  }
}
