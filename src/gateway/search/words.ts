/** Turns text of any script into the terms that tools are indexed and found by. */
import { stemmer } from 'stemmer'

export interface Word {
  /** Its stem. */
  term: string
  /** What it shares with its inflections and compounds, in languages that the stemmer does not know. */
  fragments: string[]
}

const STOP_WORDS = new Set(
  `a about am an and any are as at be been by can could did do does for from had has have how i if in into is it its me
  my need of on or our please s should so some t than that the their them then there these they this those to us want
  was we were what when where which who will with would you your`.split(/\s+/),
)

/** These scripts put no space between words, or none before a word's endings. */
const UNSPACED =
  '\\p{scx=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{sc=Hangul}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}'
const RUNS = new RegExp(`((?:(?=[\\p{L}\\p{M}])[${UNSPACED}])+)|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])+`, 'gu')
const CASE_CHANGE = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u
/** Accents, and the vowel points of Hebrew and Arabic, which people leave out when they type. */
const OPTIONAL_MARKS = /[\u0300-\u036f]|[\u0591-\u05c7]|[\u064b-\u065f]/g
const LATIN_HEAD = 5
const MAX_WORD_LENGTH = 40
const MAX_REMEMBERED = 20_000

const windows = (letters: string[], size: number): string[] =>
  letters.slice(size - 1).map((_, start) => letters.slice(start, start + size).join(''))

function spacedWord(text: string): Word[] {
  const plain = text.toLowerCase().normalize('NFD').replace(OPTIONAL_MARKS, '').slice(0, MAX_WORD_LENGTH)
  if (STOP_WORDS.has(plain)) return []
  if (!/^[\p{sc=Latin}\d]+$/u.test(plain)) return [{ term: plain, fragments: windows([...plain], 3) }]
  return [{ term: stemmer(plain), fragments: plain.length < LATIN_HEAD ? [] : [plain.slice(0, LATIN_HEAD)] }]
}

/** `GitHub` is also `git` and `hub`, as `listIssues` is `list` and `issues`. */
function spacedWords(run: string): Word[] {
  const parts = run.split(CASE_CHANGE)
  return (parts.length > 1 ? [run, ...parts] : parts).flatMap(spacedWord)
}

/** Each pair of characters stands for a word, which needs no dictionary. */
function unspacedWords(run: string): Word[] {
  const letters = [...run]
  return (letters.length > 1 ? windows(letters, 2) : letters).map((term) => ({ term, fragments: [...term] }))
}

/** Stemming is most of the cost of indexing, and tools repeat few words many times. */
const remembered = new Map<string, Word[]>()

export function wordsOf(text: string): Word[] {
  if (remembered.size > MAX_REMEMBERED) remembered.clear()
  return [...text.normalize('NFKC').matchAll(RUNS)].flatMap(([run, unspaced]) => {
    if (unspaced) return unspacedWords(run)
    const words = remembered.get(run) ?? spacedWords(run)
    if (run.length <= MAX_WORD_LENGTH) remembered.set(run, words)
    return words
  })
}
