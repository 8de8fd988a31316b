/** Scheme, authority, path, query and fragment, each with its delimiter, and empty when absent. */
export type UriParts = [string, string, string, string, string]

// RFC 3986, appendix B. It matches every string.
const PARTS = /^([^:/?#]+:)?(\/\/[^/?#]*)?([^?#]*)(\?[^#]*)?(#.*)?$/s
const SCHEME_WITH_DNS_HOST = /^(https?|wss?|ftp|file):$/
const ESCAPES = /(%[0-9a-f]{2})+/gi

/** Each of these, in a fully decoded URI, means one thing to some servers and another to the rest. */
const AMBIGUITIES = [
  /[\p{Cc}\\]|^\s|\s$/u, // dropped, or turned into a slash, by URL parsers
  /%([0-9a-f]{2}|u[0-9a-f]{4})/i, // encoded twice
  /[/:?#=&] *\.\.[. ]*([/;?#&]|$)|^\.\.|\/\.([/;?#]|$)/, // a dot segment, which a server may or may not resolve
  /[^:/]\/\/|\/{4}/, // what follows an empty segment can be taken for an absolute path
  /^(https?|wss?|ftp):\/{3}/i, // URL parsers take the first segment for the host
  /^[^/]*\/\/[^/?#@]*@[^/?#@]*@/, // parsers disagree on which @ ends the user
]

/** Splits a URI, lowercasing what is case-insensitive. In a scheme of a server's own, `Alice` is not `alice`. */
export function splitUri(uri: string): UriParts {
  const [, anyCaseScheme = '', authority = '', path = '', query = '', fragment = ''] = PARTS.exec(uri) ?? []
  const scheme = lowerAscii(anyCaseScheme)
  const hostStart = SCHEME_WITH_DNS_HOST.test(scheme) ? authority.lastIndexOf('@') + 1 : authority.length
  return [scheme, authority.slice(0, hostStart) + lowerAscii(authority.slice(hostStart)), path, query, fragment]
}

function lowerAscii(text: string): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase())
}

/**
 * The text as read by a server that splits a URI before decoding it, and by one that decodes it first. Undefined if
 * its escapes are not UTF-8.
 */
export function decodings(text: string): [splitFirst: string, decodedFirst: string] | undefined {
  try {
    return [text.replace(ESCAPES, (run) => decodeURI(run.toUpperCase())), text.replace(ESCAPES, decodeURIComponent)]
  } catch {
    return undefined
  }
}

export function isAmbiguous(decodedUri: string): boolean {
  // Windows and some frameworks turn full-width dots and slashes into the ASCII ones.
  const plain = decodedUri.normalize('NFKC')
  return AMBIGUITIES.some((ambiguity) => ambiguity.test(plain))
}
