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

/** Pairs of a permitted tool that has the term, numbered through all the sources, and how strongly it has it. */
function matchesOf(sources: Searchable[], term: string, into: Float64Array): Float64Array {
  let [first, length] = [0, 0]
  for (const { index, permitted } of sources) {
    const pairs = index.postings.get(term) ?? []
    for (let at = 0; at < pairs.length; at += 2) {
      const position = pairs[at] as number
      if (!permitted[position]) continue
      into[length++] = first + position
      into[length++] = pairs[at + 1] as number
    }
    first += permitted.length
  }
  return into.subarray(0, length)
}

function score(sources: Searchable[], query: Readings[]): Float64Array {
  let [all, total] = [0, 0]
  for (const { permitted } of sources) {
    all += permitted.length
    for (const isPermitted of permitted) if (isPermitted) total++
  }
  const [scores, room] = [new Float64Array(all), new Float64Array(2 * all)]
  // A word counts once for a tool, by its best reading.
  const best = new Float64Array(all)
  for (const readings of query) {
    best.fill(0)
    let ownRarity: number | undefined
    for (const [term, worth] of readings) {
      const matches = matchesOf(sources, term, room)
      const rarity = Math.log(1 + (total - matches.length / 2 + 0.5) / (matches.length / 2 + 0.5))
      ownRarity ??= rarity
      // A rare relative of a common word says no more than that word.
      const weight = worth * Math.min(rarity, ownRarity)
      for (let at = 0; at < matches.length; at += 2) {
        const tool = matches[at] as number
        const value = weight * (matches[at + 1] as number)
        if (value <= (best[tool] as number)) continue
        scores[tool] = (scores[tool] as number) + value - (best[tool] as number)
        best[tool] = value
      }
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
