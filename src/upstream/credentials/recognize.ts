/** Tells a credential from a setting, by its name or by its looks. */

const SECRET_WORD =
  /(token|secrets?|passw(or)?d|passphrase|credentials?|authori[sz]ation)\d*$|^(o?auth|creds?|pass|pw|pwd|pat|bearer|cookie|jwt|sig|signature)\d*$/
const KEY_WORD = /(?<!mon|tur|hot|don|hoc|joc|whis)keys?\d*$/
/** Before "key", these make it a column or an identifier. */
const KIND_OF_DATA_KEY =
  /^(partition|sort|primary|foreign|unique|row|hash|range|shard|cache|public|project|issue|space)$/
/** As a name's last word, these say that the value is only about a credential. */
const ABOUT_WORD =
  /^(file|filename|path|dir|directory|folder|url|uri|endpoint|host|server|domain|issuer|audience|column|field|table|name|id|type|mode|method|provider|scheme|header|prefix|env|var|scopes?|region|store|format|algorithm|user|username|email|ttl|expiry|limit)s?$/
const IDENTIFIER_WORD =
  /^(id|uuid|guid|tenant|workspace|project|org|organi[sz]ation|account|team|database|commit|sha|ref)$/

const KNOWN_PREFIX =
  /^(sk[-_]|[rp]k_(live|test)_|whsec_|gh[pousr]_|github_pat_|gl(pat|sa|c)[-_]|xox[a-z]-|xapp-|A[KS]IA|AIza|ya29\.|eyJ|hf_|npm_|pypi-|ntn_|secret_|lin_api_|dop_v1_|shpat_|sntry[su]_|figd_|tvly-|ATATT|SG\.)[\w.=+/-]{8,}$|PRIVATE KEY-----/
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i
const FILE_PATH = /^(~?\/|\.\.?[/\\]|[a-z]:\\)[^+=]*$/i
const TOKEN_CHARACTERS = /^[\w.~+/=:-]+$/
/** Rare in words, camelCase and version numbers, and at about four places in ten in random text. */
const CHANGE_OF_KIND = /[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])/g
const UNPRONOUNCEABLE = /[b-df-hj-np-tv-xz]{7}/i
const MIN_RANDOM_LENGTH = 16

const wordsOf = (name: string): string[] =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .match(/[a-z\d]+/g) ?? []

function isSecretName(name: string): boolean {
  const words = wordsOf(name)
  if (name === 'PWD' || ABOUT_WORD.test(words.at(-1) ?? '')) return false
  return words.some(
    (word, at) => SECRET_WORD.test(word) || (KEY_WORD.test(word) && !KIND_OF_DATA_KEY.test(words[at - 1] ?? '')),
  )
}

export function looksRandom(value: string): boolean {
  const { length } = value.replace(/[^A-Za-z\d]/g, '')
  if (length < MIN_RANDOM_LENGTH || !TOKEN_CHARACTERS.test(value) || FILE_PATH.test(value) || value.includes('://')) {
    return false
  }
  const changes = value.match(CHANGE_OF_KIND)?.length ?? 0
  return changes >= Math.max(4, length / 6) || UUID.test(value) || UNPRONOUNCEABLE.test(value)
}

export function isCredential(name: string, value: string): boolean {
  if (KNOWN_PREFIX.test(value)) return true
  // As in GOOGLE_APPLICATION_CREDENTIALS, which names a file.
  if (isSecretName(name)) return !(FILE_PATH.test(value) && /\.[a-z]{3,4}$/.test(value))
  const isIdentifier = IDENTIFIER_WORD.test(wordsOf(name).at(-1) ?? '') && /^[\da-f-]+$/i.test(value)
  return !isIdentifier && looksRandom(value)
}
