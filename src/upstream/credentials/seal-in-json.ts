const SEALED = '[sealed]'

/** Where a credential starts and ends in a text. */
export type Span = [start: number, end: number]

const IN_BARE_VALUE = /[\w.+-]/

export function sealInText(text: string, spans: Span[]): string {
  const kept = spans.map(([start], index) => text.slice(spans[index - 1]?.[1] ?? 0, start))
  return [...kept, text.slice(spans.at(-1)?.[1])].join(SEALED)
}

/** Replaces what the spans cover of strings and numbers. No escape, quote or bracket is cut, so JSON stays JSON. */
export function sealInJson(text: string, spans: Span[]): string {
  let [sealed, copied, at, isInString] = ['', 0, 0, false]
  const step = (): void => {
    if (text[at] === '"') isInString = !isInString
    at += text[at] !== '\\' ? 1 : text[at + 1] === 'u' ? 6 : 2
  }
  const replaceFrom = (from: number, replacement: string): void => {
    sealed += text.slice(copied, from) + replacement
    copied = at
  }
  for (const [start, end] of spans) {
    while (at < start) step()
    while (at < end) {
      let from = at
      if (isInString && text[at] !== '"') {
        while (at < end && text[at] !== '"') step()
        // Tools often return JSON as text, and a number in that needs its quotes too.
        const isQuotedNumber =
          /\\": ?$/.test(text.slice(Math.max(from - 4, 0), from)) && /^\d+(\\n|[,}])/.test(text.slice(from, at + 2))
        replaceFrom(from, isQuotedNumber ? `\\"${SEALED}\\"` : SEALED)
      } else if (!isInString && IN_BARE_VALUE.test(text[at] as string)) {
        while (from > copied && IN_BARE_VALUE.test(text[from - 1] as string)) from--
        while (IN_BARE_VALUE.test(text[at] ?? '')) at++
        replaceFrom(from, `"${SEALED}"`)
      } else step()
    }
  }
  return sealed + text.slice(copied)
}
