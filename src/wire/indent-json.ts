/** Anything nested deeper stays on one line, or indentation could make the text hundreds of times longer. */
const MAX_DEPTH = 8
const NEW_LINES = Array.from({ length: MAX_DEPTH + 1 }, (_, depth) => `\n${'  '.repeat(depth)}`)

/** Lays out JSON that has no whitespace between its tokens. Every token stays as written, so no number is rounded. */
export function indentJson(compact: string): string {
  const parts: string[] = []
  let depth = 0
  let copied = 0
  const insert = (index: number, gap: string): void => {
    parts.push(compact.slice(copied, index), gap)
    copied = index
  }
  for (let index = 0; index < compact.length; index++) {
    const character = compact[index]
    if (character === '"') index = closingQuote(compact, index)
    else if (character === '{' || character === '[') {
      if (isCloser(compact[index + 1])) index++
      else if (++depth <= MAX_DEPTH) insert(index + 1, NEW_LINES[depth] as string)
    } else if (isCloser(character)) {
      if (--depth < MAX_DEPTH) insert(index, NEW_LINES[depth] as string)
    } else if (depth <= MAX_DEPTH) {
      if (character === ',') insert(index + 1, NEW_LINES[depth] as string)
      else if (character === ':') insert(index + 1, ' ')
    }
  }
  return parts.join('') + compact.slice(copied)
}

const isCloser = (character: string | undefined): boolean => character === '}' || character === ']'

function closingQuote(text: string, opening: number): number {
  let index = opening + 1
  while (index < text.length && text[index] !== '"') index += text[index] === '\\' ? 2 : 1
  return index
}
