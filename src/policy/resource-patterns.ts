import { exampleUri, templateSteps } from './resource-template.ts'
import { decodings, isAmbiguous, splitUri, type UriParts } from './resource-uri.ts'

/** A pattern that starts any other way could never match. */
export const RESOURCE_PATTERN_START: RegExp = /^(\*$|[a-z*][a-z0-9+.*-]*:)/i

const MAX_URI_LENGTH = 8192
// Stands for `*` while a pattern is decoded, so that `%2A` stays an ordinary asterisk.
const WILDCARD = '\0'
const AUTHORITY = 1
const PATH = 2

/**
 * Whether any pattern permits a URI. The upstream gets the URI as the caller wrote it, so it has to match however a
 * server decodes it. `*` alone, or the URI's exact text, permits even an ambiguous one: there is nothing to get around.
 */
export function resourceMatcher(patterns: string[]): (uri: string) => boolean {
  if (patterns.includes('*')) return () => true
  const exact = new Set(patterns.filter((pattern) => !pattern.includes('*')))
  const compiled = patterns.flatMap((pattern) => {
    const texts = decodings(pattern.replaceAll('*', WILDCARD))
    return texts ? [{ splitFirst: partsMatcher(texts[0]), decodedFirst: partsMatcher(texts[1]) }] : []
  })

  return (uri) => {
    if (exact.has(uri)) return true
    const texts = uri.length <= MAX_URI_LENGTH ? decodings(uri) : undefined
    if (!texts || isAmbiguous(texts[1])) return false
    const [splitFirst, decodedFirst] = [splitUri(texts[0]), splitUri(texts[1])]
    return compiled.some((pattern) => pattern.splitFirst(splitFirst) && pattern.decodedFirst(decodedFirst))
  }
}

/** Whether a URI template (RFC 6570) can produce a URI that some pattern permits. */
export function templateMatcher(patterns: string[]): (uriTemplate: string) => boolean {
  const permits = resourceMatcher(patterns)
  const normalised = patterns.map((pattern) => splitUri(pattern).join(''))
  return (uriTemplate) => {
    if (patterns.includes('*') || !uriTemplate.includes('{')) return permits(uriTemplate)
    const steps = templateSteps(uriTemplate)
    if (!steps) return false
    return normalised.some((pattern) => {
      const example = exampleUri(steps, pattern)
      return example !== undefined && permits(example)
    })
  }
}

/** A wildcard stays within its own part of the URI, except that one ending the pattern takes in all that follows. */
function partsMatcher(pattern: string): (uri: UriParts) => boolean {
  const parts = splitUri(pattern)
  // `demo:*` is the whole scheme, with or without an authority.
  if (parts.slice(AUTHORITY).join('') === WILDCARD) parts[PATH] = ''
  const count = pattern.endsWith(WILDCARD) ? parts.findLastIndex((part) => part !== '') + 1 : parts.length
  const globs = parts.slice(0, count).map((part) => part.split(WILDCARD))
  // Otherwise `https://example.com:*` would take in `https://example.com:x@elsewhere`.
  const takesUser = count <= AUTHORITY || parts[AUTHORITY] === `//${WILDCARD}` || parts[AUTHORITY].includes('@')
  return (uri) =>
    (takesUser || !uri[AUTHORITY].includes('@')) && globs.every((glob, index) => matchesGlob(glob, uri[index] ?? ''))
}

/** Taking each literal at its first occurrence never loses a match, so there is no backtracking. */
function matchesGlob(literals: string[], text: string): boolean {
  const [first = '', ...middle] = literals
  const last = middle.pop()
  if (last === undefined) return text === first
  if (!text.startsWith(first)) return false
  let position = first.length
  for (const literal of middle) {
    const found = text.indexOf(literal, position)
    if (found < 0) return false
    position = found + literal.length
  }
  return text.length - last.length >= position && text.endsWith(last)
}
