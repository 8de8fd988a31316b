/** Ranks tools by BM25F. Every statistic is taken over the permitted tools alone, so no other tool leaves a trace. */
import { relatedTerms } from './related-words.ts'
import { fragmentTerm, nameTerm, type ToolIndex } from './tool-index.ts'
import { wordsOf } from './words.ts'

/** A server's index as one key sees it. */
export interface Searchable {
  index: ToolIndex
  /** By position. */
  permitted: boolean[]
}

export interface Hit<Source> {
  source: Source
  position: number
}

/** The terms by which a tool can match one word of a query, and what each is worth. */
type Readings = [term: string, worth: number][]

const RELATED_WORTH = 0.5
const FRAGMENTS_WORTH = 0.3
/** Whoever asks for a tool by name gets it first. */
const NAME_WORTH = 100
const MAX_QUERY_CHARACTERS = 2000
const MAX_QUERY_WORDS = 64

function readQuery(query: string): Readings[] {
  const text = query.slice(0, MAX_QUERY_CHARACTERS).trim()
  const words = [...new Map(wordsOf(text).map((word) => [word.term, word])).values()].slice(0, MAX_QUERY_WORDS)
  return [
    [[nameTerm(text), NAME_WORTH]],
    ...words.map(
      ({ term, fragments }): Readings => [
        [term, 1],
        ...relatedTerms(term).map((other): Readings[0] => [other, RELATED_WORTH]),
        ...fragments.map((fragment): Readings[0] => [fragmentTerm(fragment), FRAGMENTS_WORTH]),
      ],
    ),
  ]
}

/** Calls `visit` for each permitted tool that has the term. Tools are numbered through all the sources. */
function eachMatch(sources: Searchable[], term: string, visit: (tool: number, strength: number) => void): void {
  let first = 0
  for (const { index, permitted } of sources) {
    const pairs = index.postings.get(term) ?? []
    for (let at = 0; at < pairs.length; at += 2) {
      const position = pairs[at] as number
      if (permitted[position]) visit(first + position, pairs[at + 1] as number)
    }
    first += permitted.length
  }
}

function score(sources: Searchable[], query: Readings[]): Float64Array {
  const total = sources.reduce((sum, { permitted }) => sum + permitted.filter(Boolean).length, 0)
  const scores = new Float64Array(sources.reduce((sum, { permitted }) => sum + permitted.length, 0))
  // A word counts once for a tool, by its best reading.
  const best = new Float64Array(scores.length)
  for (const readings of query) {
    best.fill(0)
    let ownRarity: number | undefined
    for (const [term, worth] of readings) {
      let matches = 0
      eachMatch(sources, term, () => matches++)
      const rarity = Math.log(1 + (total - matches + 0.5) / (matches + 0.5))
      ownRarity ??= rarity
      // A rare relative of a common word says no more than that word.
      const weight = worth * Math.min(rarity, ownRarity)
      eachMatch(sources, term, (tool, strength) => {
        const gain = weight * strength - (best[tool] as number)
        if (gain <= 0) return
        best[tool] = weight * strength
        scores[tool] = (scores[tool] as number) + gain
      })
    }
  }
  return scores
}

/** The best matches first. Equals keep the order in which they are listed. */
export function search<Source extends Searchable>(sources: Source[], query: string, limit: number): Hit<Source>[] {
  const scores = score(sources, readQuery(query))
  const hits: (Hit<Source> & { score: number })[] = []
  let tool = 0
  for (const source of sources) {
    for (let position = 0; position < source.permitted.length; position++) {
      const score = scores[tool++] as number
      if (score <= (hits[limit - 1]?.score ?? 0)) continue
      hits.splice(hits.findLastIndex((hit) => hit.score >= score) + 1, 0, { source, position, score })
      hits.length = Math.min(hits.length, limit)
    }
  }
  return hits
}
