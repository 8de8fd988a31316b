/** Finds known kinds of credential in text and in JSON, in linear time. */
import { JsonNode } from '../wire/json.ts'
import { after, END, HAS_ESCAPE, QUOTE, START, TOKEN_SIZE } from '../wire/json-tape.ts'
import { type Edit, replaceValue } from '../wire/splice.ts'
import { SECRET_KINDS } from './secret-kinds.ts'

export interface Secret {
  kind: string
  start: number
  end: number
}

const MIN_SECRET_LENGTH = 20

const BY_START = new Map(
  SECRET_KINDS.flatMap(({ name, starts, rest }) =>
    starts.map((start) => [start, { name, rest: new RegExp(rest, 'dy') }]),
  ),
)
const ANY_START = new RegExp([...BY_START.keys()].map((start) => start.replaceAll('.', '\\.')).join('|'), 'y')
/** A credential starts a word, though the letter before it may be of an escape, as in JSON that is quoted in a string. */
const STARTS_WORD = /(?<![A-Za-z\d])|(?<=\\[nrt]|%[\dA-Fa-f]{2}|\\u[\dA-Fa-f]{4}|\[[\d;]{0,12}m)|(?=-|Secret)/y

/** The last three characters, folded into 15 bits. */
const withCharacter = (trigram: number, code: number): number => ((trigram << 5) ^ code) & 0x7fff

/** Marks how each start begins. Going by this table is three times as fast as searching for `ANY_START`. */
const MAY_START = new Uint8Array(0x8000)
for (const start of BY_START.keys()) MAY_START[Buffer.from(start.slice(0, 3)).reduce(withCharacter, 0)] = 1

function secretAt(text: string, index: number): Secret | undefined {
  ANY_START.lastIndex = index
  STARTS_WORD.lastIndex = index
  const kind = BY_START.get(ANY_START.exec(text)?.[0] ?? '')
  if (!kind || !STARTS_WORD.test(text)) return undefined
  kind.rest.lastIndex = ANY_START.lastIndex
  const match = kind.rest.exec(text)
  if (!match) return undefined
  const [start, end] = match.indices?.[1] ?? [index, kind.rest.lastIndex]
  return { kind: kind.name, start, end }
}

export function findSecrets(text: string): Secret[] {
  const found: Secret[] = []
  for (let index = 0, trigram = 0, searchedTo = 0; index < text.length; index++) {
    trigram = withCharacter(trigram, text.charCodeAt(index))
    const secret = MAY_START[trigram] && index - 2 >= searchedTo && secretAt(text, index - 2)
    if (!secret) continue
    found.push(secret)
    searchedTo = secret.end
  }
  return found
}

/** Forty characters in quotes, of which a few may be escaped. */
const mayBeAwsSecretKey = (bytes: number): boolean => bytes >= 42 && bytes <= 72

export interface Redaction {
  /** The kind of each credential. */
  kinds: string[]
  /** Each rewrites one string, so the document stays JSON. */
  edits: Edit[]
}

/** Searches every string in a value, keys too, as its reader would see it. `spared` is a string that is left alone. */
export function redactJson({ source, tape, token: first }: JsonNode, spared?: JsonNode): Redaction {
  const redaction: Redaction = { kinds: [], edits: [] }
  const bytes = Buffer.from(source.buffer, source.byteOffset, source.length)
  const stringAt = (token: number): string => new JsonNode(source, tape, token).string() ?? ''
  for (let token = first, last = after(tape, first); token < last; token += TOKEN_SIZE) {
    const [start, end] = [tape[token + START] as number, tape[token + END] as number]
    if (end - start < MIN_SECRET_LENGTH || source[start] !== QUOTE || start === spared?.start) continue
    // An AWS secret key has no form of its own, and is told by the name before it.
    const name = token > first && mayBeAwsSecretKey(end - start) ? `${stringAt(token - TOKEN_SIZE).slice(-20)}=` : ''
    // Credentials are ASCII, so they can be ruled out without decoding the UTF-8, which takes longer than the search.
    const raw = bytes.toString('latin1', start, end)
    if (findSecrets(name + ((tape[token] as number) & HAS_ESCAPE ? JSON.parse(raw) : raw)).length === 0) continue
    const text = name + stringAt(token)
    const secrets = findSecrets(text).filter((secret) => secret.start >= name.length)
    if (secrets.length === 0) continue
    let [redacted, at] = ['', name.length]
    for (const secret of secrets) {
      redacted += `${text.slice(at, secret.start)}[redacted:${secret.kind}]`
      redaction.kinds.push(secret.kind)
      at = secret.end
    }
    redaction.edits.push(replaceValue(new JsonNode(source, tape, token), JSON.stringify(redacted + text.slice(at))))
  }
  return redaction
}
