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
const ANY_START = new RegExp([...BY_START.keys()].map((start) => start.replaceAll('.', '\\.')).join('|'), 'g')
/** A credential starts a word, though the letter before it may be of an escape, as in JSON that is quoted in a string. */
const STARTS_WORD = /(?<![A-Za-z\d])|(?<=\\[nrt]|%[\dA-Fa-f]{2}|\\u[\dA-Fa-f]{4}|\[[\d;]{0,12}m)|(?=-|Secret)/y

export function findSecrets(text: string): Secret[] {
  const found: Secret[] = []
  ANY_START.lastIndex = 0
  for (let start = ANY_START.exec(text); start; start = ANY_START.exec(text)) {
    const { name, rest } = BY_START.get(start[0]) as { name: string; rest: RegExp }
    STARTS_WORD.lastIndex = start.index
    rest.lastIndex = ANY_START.lastIndex
    const match = STARTS_WORD.test(text) ? rest.exec(text) : null
    if (!match) continue
    const [from, to] = match.indices?.[1] ?? [start.index, rest.lastIndex]
    found.push({ kind: name, start: from, end: to })
    ANY_START.lastIndex = rest.lastIndex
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
    // Credentials are ASCII, so text without escapes need not be decoded to rule them out.
    const isPlain = !((tape[token] as number) & HAS_ESCAPE)
    if (isPlain && findSecrets(name + bytes.toString('latin1', start, end)).length === 0) continue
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
